import { generationOf, textOf } from '../../model/conditions.js';
import { isMap, type Json, type JsonMap, valueAt } from '../../model/json.js';
import { roleOf } from './condition-roles.js';
import { presentConditions, readConditions } from './read-conditions.js';
import { readCounts } from './read-counts.js';
import { NOT_PRESENT, readErrors, readMainFields, readOtherWords } from './read-fields.js';
import { fieldSign, gravest, ifAgainst, isAgainst, type Sign, UNSEEN, within } from './sign.js';
import { anyOf, wordsOf } from './words.js';

/** A custom resource, parsed once. */
export interface Subject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: JsonMap;
  readonly spec: JsonMap;
  readonly status: JsonMap;
  /** 0 where the object has none. */
  readonly generation: number;
}

const GENERATIONS = ['observedGeneration', 'lastObservedGeneration', 'reconciledGeneration', 'lastEvaluatedGeneration'];
const MAX_DEPTH = 3;

/** The generation that the status as a whole is about. */
export function observedGenerationOf(status: JsonMap): number | undefined {
  return GENERATIONS.map((key) => generationOf(status[key])).find((each) => each !== undefined);
}

export function mapsOf(list: Json | undefined): readonly JsonMap[] {
  return Array.isArray(list) ? list.filter(isMap) : [];
}

/** Entries that each have conditions of their own, after the Gateway API's pattern. */
export function attachmentsOf(status: JsonMap): readonly (readonly [string, JsonMap])[] {
  return ['parent', 'ancestor', 'listener'].flatMap((noun) =>
    mapsOf(status[`${noun}s`]).map((each) => {
      const name = textOf(valueAt(each, `${noun}Ref`, 'name') ?? each.name);
      return [`${noun} ${name}`.trim(), each] as const;
    }),
  );
}

function readAttachments(status: JsonMap, generation: number): Sign | undefined {
  const signs = attachmentsOf(status).map(([place, each]) => {
    const { summary, objection, parts } = readConditions(presentConditions(each), generation);
    return within(place, gravest([objection, summary ?? parts]));
  });
  // An entry outlives its parent where that parent's controller is gone.
  const fresh = signs.filter((sign) => sign && sign.tone !== 'unseen');
  return gravest(fresh.length > 0 ? fresh : signs);
}

const RECORDS = anyOf('(?:backup|restore|snapshot|run|job|event|attempt|revision|operation|result|log)s? last');

/** Components that report a fault, which a summary of the reconciliation alone would hide. */
function readComponents(status: JsonMap): Sign | undefined {
  const signs = Object.entries(status).flatMap(([key, value]) => {
    const words = wordsOf(key);
    if (/conditions?$/.test(words) || NOT_PRESENT.test(words) || RECORDS.test(words)) return [];
    return (isMap(value) ? [value] : mapsOf(value)).map((each) => within(key, readMainFields(each)));
  });
  return signs.find((sign) => sign?.tone === 'trouble');
}

/** One level of a status. The more a field speaks for the whole, the more of the others it silences. */
function readLevel(status: JsonMap, generation: number, spec?: JsonMap): Sign | undefined {
  const { summary, objection, parts, doubt, guess } = readConditions(presentConditions(status), generation);
  const main = readMainFields(status);
  const counts = readCounts(status, spec);
  const always = [
    summary,
    objection,
    main,
    readAttachments(status, generation),
    ifAgainst(counts),
    readComponents(status),
  ];
  if (summary) return gravest([...always, isAgainst(summary) ? readErrors(status) : undefined]);
  const others = readOtherWords(status);
  if (main) {
    const aspect = others?.tone === 'paused' ? undefined : ifAgainst(others);
    return gravest([...always, ifAgainst(parts), readErrors(status), aspect]);
  }
  return gravest([...always, parts, others, readErrors(status), counts ?? doubt]) ?? guess;
}

/** Where a level says nothing, its components speak for it, and all must agree. */
function readNested(status: JsonMap, generation: number, depth: number): Sign | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const signs = Object.entries(status).flatMap(([key, value]) => {
    if (/^conditions?$/.test(key) || NOT_PRESENT.test(wordsOf(key))) return [];
    return (isMap(value) ? [value] : mapsOf(value)).map((each) =>
      within(key, readLevel(each, generation) ?? readNested(each, generation, depth + 1)),
    );
  });
  const sign = gravest(signs);
  // One component that has stopped does not settle the fate of the whole.
  return sign?.tone === 'stalled' || sign?.tone === 'paused' ? { ...sign, tone: 'unmet' } : sign;
}

function readHints(status: JsonMap): Sign | undefined {
  // A state written as a number cannot be read, but as on a Pod, a reason is given only when something is amiss.
  if (typeof status.state === 'number' && textOf(status.reason))
    return fieldSign('unmet', 'state', `${status.state}`, status);
  const isDetached = Array.isArray(status.ancestors) && status.ancestors.length === 0;
  return isDetached ? { tone: 'unmet', text: 'no ancestor has accepted it' } : undefined;
}

/** No field at the top says how the object is. */
function readUnspoken(status: JsonMap, generation: number): Sign | undefined {
  const nested = readNested(status, generation, 1);
  const conditions = presentConditions(status).filter(({ type }) => type);
  if (conditions.length === 0) return nested ?? readHints(status);
  if (isAgainst(nested) || conditions.every(({ type }) => roleOf(type) !== 'unknown')) return ifAgainst(nested);
  // The controller reports through conditions, so the one that matters may be still to come.
  const listed = conditions.map(({ type, status: value }) => `${type} is ${value}`).join(', ');
  return { tone: 'unmet', text: `no condition says that it is ready (${listed}); name one with --for=condition=TYPE` };
}

const RUN = anyOf('job run workflow backup restore build', 'last');
const ENDED = ['completionTime', 'completionTimestamp', 'completedAt', 'finishedAt', 'finishTime', 'endTime'];

/** A kind that runs once: for it, `Running` is not the end, and a failure with an end time is. */
function readRun({ status }: Subject, sign: Sign): Sign {
  const conditions = presentConditions(status);
  const has = (type: string, value: string): boolean =>
    conditions.some((each) => each.type === type && each.status === value);
  const word = wordsOf(textOf(status.phase ?? status.state));
  const hasFailed = has('Failed', 'True') || has('Succeeded', 'False') || word === 'failed';
  if (hasFailed && isAgainst(sign) && ENDED.some((key) => textOf(status[key]))) return { ...sign, tone: 'runFailed' };
  const hasEnded = ['Succeeded', 'Complete', 'Completed'].some((type) => has(type, 'True'));
  const isRunning = !hasEnded && (has('Running', 'True') || /\brunning\b/i.test(sign.text));
  return sign.tone === 'good' && isRunning ? { tone: 'busy', text: 'it is still running' } : sign;
}

/** The conventions that controllers share, for a kind that we know nothing about. */
export function readGeneric(subject: Subject): Sign | undefined {
  const { kind, spec, status, generation } = subject;
  const sign = readLevel(status, generation, spec) ?? readUnspoken(status, generation);
  if (sign?.tone === 'stalled' && readConditions(presentConditions(status), generation).summary === UNSEEN)
    return UNSEEN;
  return sign && sign.tone !== 'unseen' && RUN.test(wordsOf(kind)) ? readRun(subject, sign) : sign;
}
