import { type Condition, textOf } from '../../../model/conditions.js';
import { isMap, type JsonMap } from '../../../model/json.js';
import { roleOf } from './condition-roles.js';
import { presentConditions, readConditions, summaryOf } from './read-conditions.js';
import { readCounts } from './read-counts.js';
import { NOT_PRESENT, RECORDS, readErrors, readMainFields, readOtherWords } from './read-fields.js';
import { attachmentsOf, type CustomResource, mapsOf } from './resource.js';
import { fieldSign, gravest, ifAgainst, isAgainst, type Sign, UNSEEN, within } from './sign.js';
import { wordsOf } from './words.js';

const MAX_DEPTH = 3;

/** What one parent, ancestor or listener says. */
export function readAttachment(entry: JsonMap, generation: number): Sign | undefined {
  const { summary, objection, parts } = readConditions(presentConditions(entry), generation);
  return gravest([objection, summary ?? parts]);
}

function readAttachments(status: JsonMap, generation: number): Sign | undefined {
  const signs = attachmentsOf(status).map(([place, each]) => within(place, readAttachment(each, generation)));
  // An entry outlives its parent where that parent's controller is gone.
  const fresh = signs.filter((sign) => sign && sign.tone !== 'unseen');
  return gravest(fresh.length > 0 ? fresh : signs);
}

/** Components that report a fault, which a summary of the reconciliation alone would hide. */
function readComponents(status: JsonMap): Sign | undefined {
  const signs = Object.entries(status).flatMap(([key, value]) => {
    const words = wordsOf(key);
    if (/conditions?$/.test(words) || NOT_PRESENT.test(words) || RECORDS.test(words) || /\bjob\b/.test(words))
      return [];
    return (isMap(value) ? [value] : mapsOf(value)).map((each) => within(key, readMainFields(each)));
  });
  return signs.find((sign) => sign?.tone === 'trouble');
}

/** One level of a status. A summary condition outranks a main field such as `phase`, and that outranks the rest. */
export function readLevel(status: JsonMap, generation: number, spec?: JsonMap): Sign | undefined {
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
    const unknownPart = doubt?.tone === 'unmet' ? doubt : undefined;
    return gravest([...always, ifAgainst(parts), unknownPart, readErrors(status), aspect]);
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

function readIndirectSigns(status: JsonMap): Sign | undefined {
  // A state written as a number cannot be read, but as on a Pod, a reason is given only when something is amiss.
  if (typeof status.state === 'number' && textOf(status.reason))
    return fieldSign('unmet', 'state', `${status.state}`, status);
  const isDetached = Array.isArray(status.ancestors) && status.ancestors.length === 0;
  return isDetached ? { tone: 'unmet', text: 'no ancestor has accepted it' } : undefined;
}

/** No field at the top says how the object is. */
function readWithoutTopLevel(status: JsonMap, generation: number): Sign | undefined {
  const nested = readNested(status, generation, 1);
  const conditions = presentConditions(status).filter(({ type }) => type);
  if (conditions.length === 0) return nested ?? readIndirectSigns(status);
  if (isAgainst(nested) || conditions.every(({ type }) => roleOf(type) !== 'unknown')) return ifAgainst(nested);
  // The controller reports through conditions, so the one that matters may be still to come.
  const listed = conditions.map(({ type, status: value }) => `${type} is ${value}`).join(', ');
  return { tone: 'unmet', text: `no condition says that it is ready (${listed}); name one with --for=condition=TYPE` };
}

/** Whether only lesser signs vouch for a status, beside a phase or a false condition that cannot be read. */
export function isInDoubt(status: JsonMap): boolean {
  const conditions = presentConditions(status);
  if (summaryOf(conditions) || readMainFields(status)) return false;
  const isStrange = ({ type, status: value }: Condition): boolean => value === 'False' && roleOf(type) === 'unknown';
  return textOf(status.phase ?? status.state) !== '' || conditions.some(isStrange);
}

const RUN = /^(?!.*\b(?:cron|scheduled)\b).*\b(?:job|run|workflow|backup|restore|build)$/;
const ENDED = ['completionTime', 'completionTimestamp', 'completedAt', 'finishedAt', 'finishTime', 'endTime'];

/** A kind that runs once: for it, `Running` is not the end, and a failure with an end time is. */
function readRun({ status }: CustomResource, sign: Sign): Sign {
  const conditions = presentConditions(status);
  const has = (type: string, value: string): boolean =>
    conditions.some((each) => each.type === type && each.status === value);
  const word = wordsOf(textOf(status.phase ?? status.state));
  const hasFailed = has('Failed', 'True') || has('Succeeded', 'False') || word === 'failed';
  if (hasFailed && isAgainst(sign) && ENDED.some((key) => textOf(status[key]))) return { ...sign, tone: 'runFailed' };
  const hasEnded = ['Succeeded', 'Complete', 'Completed'].some((type) => has(type, 'True'));
  const isRunning = !hasEnded && (has('Running', 'True') || sign.saysRunning);
  if (sign.tone !== 'good') return sign;
  if (isRunning) return { tone: 'busy', text: 'it is still running' };
  return /^(?:created|accepted|admitted)$/.test(word) ? { ...sign, tone: 'busy' } : sign;
}

/** The conventions that controllers share, for a kind that we know nothing about. */
export function readGeneric(resource: CustomResource): Sign | undefined {
  const { kind, spec, status, generation } = resource;
  const sign = readLevel(status, generation, spec) ?? readWithoutTopLevel(status, generation);
  if (sign?.tone === 'stalled' && readConditions(presentConditions(status), generation).summary?.tone === 'unseen')
    return UNSEEN;
  return sign && sign.tone !== 'unseen' && RUN.test(wordsOf(kind)) ? readRun(resource, sign) : sign;
}
