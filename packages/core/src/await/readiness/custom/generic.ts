import { type Condition, stringOrEmpty } from '../../../model/conditions.js';
import { isMap, type JsonMap } from '../../../model/json.js';
import { roleOf } from './condition-roles.js';
import { currentConditions, readConditions, summaryOf } from './read-conditions.js';
import { readCounts } from './read-counts.js';
import { NOT_CURRENT, RECORDS, readAspectFields, readErrors, readMainFields } from './read-fields.js';
import { fieldReading, ifUnready, isUnready, prefixedWith, type Reading, STALE_STATUS, worstOf } from './reading.js';
import { attachmentsOf, type CustomResource, mapsOf } from './resource.js';
import { wordsOf } from './words.js';

const MAX_DEPTH = 3;

/** Reads the conditions of one parent, ancestor or listener. */
export function readAttachment(entry: JsonMap, generation: number): Reading | undefined {
  const { summary, blocker, parts } = readConditions(currentConditions(entry), generation);
  return worstOf([blocker, summary ?? parts]);
}

function readAttachments(status: JsonMap, generation: number): Reading | undefined {
  const readings = attachmentsOf(status).map(([place, each]) => prefixedWith(place, readAttachment(each, generation)));
  // An entry remains after its parent's controller is gone, so prefer the current entries.
  const fresh = readings.filter((reading) => reading && reading.health !== 'notObserved');
  return worstOf(fresh.length > 0 ? fresh : readings);
}

/** Finds a component that reports an error. A summary that covers only the reconciliation would hide it. */
function readComponents(status: JsonMap): Reading | undefined {
  const readings = Object.entries(status).flatMap(([key, value]) => {
    const words = wordsOf(key);
    if (/conditions?$/.test(words) || NOT_CURRENT.test(words) || RECORDS.test(words) || /\bjob\b/.test(words))
      return [];
    return (isMap(value) ? [value] : mapsOf(value)).map((each) => prefixedWith(key, readMainFields(each)));
  });
  return readings.find((reading) => reading?.health === 'error');
}

/**
 * Reads one level of a status. A summary condition outranks a main field such as `phase`, which outranks everything
 * else.
 */
export function readLevel(status: JsonMap, generation: number, spec?: JsonMap): Reading | undefined {
  const { summary, blocker, parts, pendingStep, guess } = readConditions(currentConditions(status), generation);
  const main = readMainFields(status);
  const counts = readCounts(status, spec);
  const always = [
    summary,
    blocker,
    main,
    readAttachments(status, generation),
    ifUnready(counts),
    readComponents(status),
  ];
  if (summary) return worstOf([...always, isUnready(summary) ? readErrors(status) : undefined]);
  const others = readAspectFields(status);
  if (main) {
    const aspect = others?.health === 'paused' ? undefined : ifUnready(others);
    const unknownPart = pendingStep?.health === 'notReady' ? pendingStep : undefined;
    return worstOf([...always, ifUnready(parts), unknownPart, readErrors(status), aspect]);
  }
  return worstOf([...always, parts, others, readErrors(status), counts ?? pendingStep]) ?? guess;
}

/** Reads the nested components of a level that says nothing itself. All of them must be ready. */
function readNested(status: JsonMap, generation: number, depth: number): Reading | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const readings = Object.entries(status).flatMap(([key, value]) => {
    if (/^conditions?$/.test(key) || NOT_CURRENT.test(wordsOf(key))) return [];
    return (isMap(value) ? [value] : mapsOf(value)).map((each) =>
      prefixedWith(key, readLevel(each, generation) ?? readNested(each, generation, depth + 1)),
    );
  });
  const reading = worstOf(readings);
  // One stalled or paused component does not make the whole object stalled or paused.
  return reading?.health === 'stalled' || reading?.health === 'paused' ? { ...reading, health: 'notReady' } : reading;
}

function readIndirectly(status: JsonMap): Reading | undefined {
  // A numeric state cannot be interpreted. But, as on a Pod, a reason is given only when something is wrong.
  if (typeof status.state === 'number' && stringOrEmpty(status.reason))
    return fieldReading('notReady', 'state', `${status.state}`, status);
  const isDetached = Array.isArray(status.ancestors) && status.ancestors.length === 0;
  return isDetached ? { health: 'notReady', text: 'no ancestor has accepted it' } : undefined;
}

/** Reads a status in which no top-level field says whether the object is ready. */
function readWithoutTopLevel(status: JsonMap, generation: number): Reading | undefined {
  const nested = readNested(status, generation, 1);
  const conditions = currentConditions(status).filter(({ type }) => type);
  if (conditions.length === 0) return nested ?? readIndirectly(status);
  if (isUnready(nested) || conditions.every(({ type }) => roleOf(type) !== 'unknown')) return ifUnready(nested);
  // The controller does use conditions, so the one that matters may not have been written yet.
  const listed = conditions.map(({ type, status: value }) => `${type} is ${value}`).join(', ');
  return {
    health: 'notReady',
    text: `no condition says that it is ready (${listed}); name one with --for=condition=TYPE`,
  };
}

/** Whether a status has no summary or main field, but has a phase or a false condition that we cannot interpret. */
export function hasUnreadableState(status: JsonMap): boolean {
  const conditions = currentConditions(status);
  if (summaryOf(conditions) || readMainFields(status)) return false;
  const isUnknownAndFalse = ({ type, status: value }: Condition): boolean =>
    value === 'False' && roleOf(type) === 'unknown';
  return stringOrEmpty(status.phase ?? status.state) !== '' || conditions.some(isUnknownAndFalse);
}

const RUN = /^(?!.*\b(?:cron|scheduled)\b).*\b(?:job|run|workflow|backup|restore|build)$/;
const ENDED = ['completionTime', 'completionTimestamp', 'completedAt', 'finishedAt', 'finishTime', 'endTime'];

/** Adjusts a reading for a kind that runs once: `Running` is not yet ready, and a failure with an end time is final. */
function readRun({ status }: CustomResource, reading: Reading): Reading {
  const conditions = currentConditions(status);
  const has = (type: string, value: string): boolean =>
    conditions.some((each) => each.type === type && each.status === value);
  const word = wordsOf(stringOrEmpty(status.phase ?? status.state));
  const hasFailed = has('Failed', 'True') || has('Succeeded', 'False') || word === 'failed';
  if (hasFailed && isUnready(reading) && ENDED.some((key) => stringOrEmpty(status[key])))
    return { ...reading, health: 'runFailed' };
  const hasEnded = ['Succeeded', 'Complete', 'Completed'].some((type) => has(type, 'True'));
  const isRunning = !hasEnded && (has('Running', 'True') || reading.saysRunning);
  if (reading.health !== 'ready') return reading;
  if (isRunning) return { health: 'progressing', text: 'it is still running' };
  return /^(?:created|accepted|admitted)$/.test(word) ? { ...reading, health: 'progressing' } : reading;
}

/** Reads the status of an unknown kind by the conventions that most controllers share. */
export function readGeneric(resource: CustomResource): Reading | undefined {
  const { kind, spec, status, generation } = resource;
  const reading = readLevel(status, generation, spec) ?? readWithoutTopLevel(status, generation);
  if (
    reading?.health === 'stalled' &&
    readConditions(currentConditions(status), generation).summary?.health === 'notObserved'
  )
    return STALE_STATUS;
  return reading && reading.health !== 'notObserved' && RUN.test(wordsOf(kind)) ? readRun(resource, reading) : reading;
}
