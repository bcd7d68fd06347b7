// The lines of a recording. A schema lists what the engine relies on, and any other field is passed on unchecked.
// The compiler checks that what these schemas accept is what the engine takes.
import * as v from 'valibot';
import { valueAt } from '../../model/json.js';
import { ObjectRefSchema, TypeRefSchema } from '../../model/object-schemas.js';
import type { CauseReason } from '../../model/reasons.js';
import { API_VERSION, type Report } from '../../model/report.js';
import { finiteNumber, type Infer, listOf, optionalString, optionalStrings } from '../../model/validation.js';
import { SettingsSchema } from '../engine/options.js';
import type { Input } from '../engine/source.js';
import { RecordedObjectSchema } from './object-schema.js';

export const FORMAT_NAME = 'rollout-await-recording';
export const FORMAT_VERSION = 1;

/** What the first line has in every version of the format. */
export const FormatSchema = v.object({ format: v.literal(FORMAT_NAME), version: v.number() });

export const HeaderSchema = v.object({
  ...FormatSchema.entries,
  context: optionalString,
  /** Absent for all namespaces. */
  namespace: optionalString,
  settings: SettingsSchema,
});

/** The first line. Each later one is a tick, and the last line of a run that ended is its report. */
export interface Header extends Infer<typeof HeaderSchema> {}

const strings = listOf(v.string());
const source = v.optional(v.object({ file: v.string(), line: finiteNumber }));
const change = v.picklist(['created', 'updated', 'unchanged']);
const outcome = v.picklist(['ready', 'failed', 'timeout', 'pending', 'interrupted', 'error']);
const REASON_ENTRIES = { reason: v.string(), message: v.string() };
const error = v.optional(v.object({ ...REASON_ENTRIES, source }));

const CauseSchema = v.object({
  // A later release may add reason codes, which are shown as they are.
  reason: v.custom<CauseReason>((value) => typeof value === 'string', 'must be a string'),
  severity: v.picklist(['fatal', 'stuck', 'slow']),
  message: v.string(),
  advice: optionalString,
  source,
});
const QuerySchema = v.object({ ...TypeRefSchema.entries, namespace: optionalString, labels: v.string() });
const TargetSchema = v.object({
  ref: ObjectRefSchema,
  source,
  labels: optionalString,
  mustReach: v.optional(
    v.object({ parts: strings, after: strings, leaving: listOf(v.object({ uid: v.string(), name: optionalString })) }),
  ),
  written: v.optional(v.object({ change, uid: v.string(), template: v.optional(v.object({})) })),
});

function input<Type extends Input['type'], Entries extends v.ObjectEntries>(type: Type, entries: Entries) {
  return v.object({ type: v.literal(type), ...entries });
}

const INPUT_SCHEMAS = {
  list: input('list', { feed: v.string(), objects: listOf(RecordedObjectSchema) }),
  put: input('put', { feed: v.string(), object: RecordedObjectSchema }),
  remove: input('remove', { feed: v.string(), object: RecordedObjectSchema }),
  coverage: input('coverage', {
    needs: strings,
    coverage: v.union(
      [v.picklist(['pending', 'read']), v.object({ refused: v.string() })],
      'must be "pending", "read" or a refusal',
    ),
  }),
  schema: input('schema', { of: TypeRefSchema, declares: v.picklist(['none', 'some', 'conditions']) }),
  logs: input('logs', { id: v.string(), run: finiteNumber, lines: optionalStrings }),
  target: input('target', { target: TargetSchema }),
  query: input('query', { query: QuerySchema }),
  planned: input('planned', { keys: strings }),
  sealed: input('sealed', {}),
  checkpoint: input('checkpoint', {
    postHook: v.optional(
      v.object({
        ref: ObjectRefSchema,
        event: v.string(),
        starts: v.picklist(['atOnce', 'whenPodsWait', 'whenReady']),
      }),
    ),
  }),
  foreseen: input('foreseen', { object: ObjectRefSchema, cause: CauseSchema }),
  deleted: input('deleted', { object: ObjectRefSchema }),
  failed: input('failed', { object: ObjectRefSchema, cause: CauseSchema }),
  commandScope: input('commandScope', {
    scope: v.object({
      namespace: optionalString,
      labels: v.string(),
      customKinds: listOf(TypeRefSchema),
      targets: listOf(TargetSchema),
      queries: listOf(QuerySchema),
    }),
  }),
  commandEnded: input('commandEnded', { exitCode: finiteNumber, tool: optionalString }),
  refreshed: input('refreshed', { owners: strings, askedAt: finiteNumber }),
  connection: input('connection', { lost: optionalString, agoMs: v.optional(finiteNumber) }),
  warning: input('warning', { message: v.string() }),
  applied: input('applied', { object: v.object({ ...ObjectRefSchema.entries, change }) }),
  stop: input('stop', { outcome, error }),
} satisfies Record<Input['type'], v.GenericSchema>;

type KnownInput = v.InferOutput<(typeof INPUT_SCHEMAS)[Input['type']]>;

const SCHEMAS_BY_TYPE = new Map<unknown, v.GenericSchema<KnownInput>>(Object.entries(INPUT_SCHEMAS));
/** A later release may add types of input. */
const UnknownInputSchema = v.object({ type: v.string() });

/** For an input of a tick that has been checked. */
export function isKnownInput(checked: { readonly type: string }): checked is KnownInput {
  return SCHEMAS_BY_TYPE.has(checked.type);
}

/** The furthest from 1970 that a `Date` can be. */
const MAX_TIME_MS = 8.64e15;
const time = v.pipe(
  v.number(),
  v.check((ms) => Math.abs(ms) < MAX_TIME_MS, 'must be a time in milliseconds'),
);

export const TickSchema = v.object({
  elapsedMs: time,
  now: time,
  inputs: v.array(v.lazy((value) => SCHEMAS_BY_TYPE.get(valueAt(value, 'type')) ?? UnknownInputSchema)),
});

export const ReportSchema: v.GenericSchema<Report> = v.object({
  apiVersion: v.literal(API_VERSION),
  kind: v.literal('Report'),
  outcome,
  durationMs: finiteNumber,
  objects: listOf(
    v.object({
      ...ObjectRefSchema.entries,
      state: v.picklist(['ready', 'progressing', 'suspended', 'failed', 'unverified']),
      ...REASON_ENTRIES,
      causes: listOf(CauseSchema),
      change: v.optional(change),
      warnings: optionalStrings,
      source,
    }),
  ),
  error,
  release: v.optional(
    v.object({
      name: v.string(),
      namespace: v.string(),
      action: v.picklist(['install', 'upgrade', 'rollback', 'uninstall']),
      hint: optionalString,
      revision: v.optional(finiteNumber),
      restores: v.optional(finiteNumber),
    }),
  ),
  kept: v.optional(listOf(v.object({ ...ObjectRefSchema.entries, ...REASON_ENTRIES }))),
  run: v.optional(v.object({ exitCode: finiteNumber })),
  rollback: v.optional(v.lazy(() => ReportSchema)),
  problems: v.optional(
    listOf(v.object({ ...ObjectRefSchema.entries, ...REASON_ENTRIES, advice: optionalString, source })),
  ),
});
