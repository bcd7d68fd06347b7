import { valueAt } from '../../model/json.js';
import { BOOLEAN, fields, listOf, mapOf, NUMBER, oneOf, type Shape, satisfying, TEXT } from '../../model/shape.js';
import { STATES } from '../../model/urgency.js';
import type { Input } from '../engine/source.js';
import { OBJECT } from './object-shape.js';

const TEXTS = listOf(TEXT);
const PLACE = fields({ file: TEXT, line: NUMBER });
const TYPE = { 'apiVersion kind': TEXT };
const REF = { ...TYPE, 'name namespace?': TEXT };
const CHANGE = oneOf('created', 'updated', 'unchanged');
const OUTCOME = oneOf('ready', 'failed', 'timeout', 'pending', 'interrupted', 'error');
const ERROR = fields({ 'reason message': TEXT, 'source?': PLACE });
const QUERY = fields({ ...TYPE, 'labels namespace?': TEXT });
const REFUSED = fields({ refused: TEXT });
const READ = oneOf('pending', 'read');

const INPUTS: Readonly<Record<Input['type'], Shape>> = {
  list: fields({ feed: TEXT, objects: listOf(OBJECT) }),
  put: fields({ feed: TEXT, object: OBJECT }),
  remove: fields({ feed: TEXT, object: OBJECT }),
  coverage: fields({ needs: TEXTS, coverage: (value) => (typeof value === 'string' ? READ : REFUSED)(value) }),
  schema: fields({ of: fields(TYPE), declares: TEXT }),
  logs: fields({ id: TEXT, run: NUMBER, 'lines?': TEXTS }),
  target: fields({
    target: fields({
      ref: fields(REF),
      'source?': PLACE,
      'labels?': TEXT,
      'mustReach?': fields({ 'parts after': TEXTS, leaving: listOf(fields({ 'uid name?': TEXT })) }),
      'written?': fields({ change: CHANGE, 'uid?': TEXT, 'template?': fields({}) }),
    }),
  }),
  query: fields({ query: QUERY }),
  planned: fields({ keys: TEXTS }),
  sealed: fields({}),
  checkpoint: fields({ 'postHook?': fields({ ref: fields(REF), 'event starts': TEXT }) }),
  foreseen: fields({
    object: fields(REF),
    cause: fields({ 'reason severity message advice?': TEXT, 'source?': PLACE }),
  }),
  deleted: fields({ object: fields(REF) }),
  failed: fields({ object: fields(REF), cause: fields({ 'reason severity message advice?': TEXT }) }),
  commandScope: fields({
    scope: fields({
      'labels namespace?': TEXT,
      customKinds: listOf(fields(TYPE)),
      targets: listOf(fields({ ref: fields(REF), 'source?': PLACE })),
      queries: listOf(QUERY),
    }),
  }),
  commandEnded: fields({ exitCode: NUMBER, 'tool?': TEXT }),
  refreshed: fields({ owners: TEXTS, askedAt: NUMBER }),
  connection: fields({ 'lost?': TEXT, 'agoMs?': NUMBER }),
  warning: fields({ message: TEXT }),
  applied: fields({ object: fields({ ...REF, change: CHANGE }) }),
  stop: fields({ outcome: OUTCOME, 'error?': ERROR }),
};

const TYPED = fields({ type: TEXT });
const BY_TYPE = new Map<unknown, Shape>(Object.entries(INPUTS));
/** The engine passes over a type of input that a later release has added. */
const INPUT: Shape = (value) => (BY_TYPE.get(valueAt(value, 'type')) ?? TYPED)(value);

/** The furthest from 1970 that a `Date` can be. */
const MAX_TIME_MS = 8.64e15;
const TIME = satisfying(
  'a time in milliseconds',
  (value) => typeof value === 'number' && Math.abs(value) < MAX_TIME_MS,
);

export const TICK = fields({ 'elapsedMs now': TIME, inputs: listOf(INPUT) });

export const REPORT: Shape = fields({
  outcome: OUTCOME,
  objects: listOf(
    fields({
      ...REF,
      state: oneOf(...STATES),
      'reason message': TEXT,
      causes: listOf(fields({ 'reason severity message': TEXT })),
      'change?': CHANGE,
      'warnings?': TEXTS,
      'source?': PLACE,
    }),
  ),
  'error?': ERROR,
  'release?': fields({ 'name namespace action hint?': TEXT, 'revision? restores?': NUMBER }),
  'kept?': listOf(fields({ ...REF, 'reason message': TEXT })),
  'run?': fields({ exitCode: NUMBER }),
  'rollback?': (value) => REPORT(value),
  'problems?': listOf(fields({ ...REF, 'reason message advice?': TEXT, 'source?': PLACE })),
});

/** A library's caller may pass `Infinity`, which JSON writes as `null`. */
const AMOUNT = satisfying('a number', (value) => value === null || typeof value === 'number');

export const HEADER = fields({
  'context? namespace?': TEXT,
  settings: fields({
    mode: oneOf('wait', 'once', 'follow'),
    'timeoutMs? graceMs? stableForMs? logLines? revision?': AMOUNT,
    'graceByReason?': mapOf(AMOUNT),
    'failFast? keepGoing? allowSuspended? strict? waitForOldPods?': BOOLEAN,
    'expectImages? hintFlags? for? waive?': TEXTS,
    'readyWhen? failedWhen? expectSource?': TEXT,
    'run?': fields({ 'interruptOnFailure?': BOOLEAN }),
    'rules?': listOf(fields({ 'apiVersion current kind? failed? inProgress?': TEXT })),
  }),
});
