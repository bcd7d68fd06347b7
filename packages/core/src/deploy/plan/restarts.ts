// Decides which workloads are restarted for a changed ConfigMap or Secret.
//
// The write that changes the values also notes, in the same object, the version that each reader must reach. So a run
// that is killed before it has written the workload leaves the next run all that it needs. A version is a digest of the
// values that the workload reads. Those that it had before its first restart need no annotation, so a takeover changes
// no template, and going back to earlier values leads to the earlier template, whose pods may still be serving.
import { keysOf } from '../../await/links/requirements.js';
import { RESTART_ON_CONFIG } from '../../await/rules/annotations.js';
import { sortedJson, valueAt } from '../../model/json.js';
import { isConfigMapOrSecret, templateOf } from '../../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { referencesOf } from '../../model/references.js';
import { digestOf } from '../ownership/address.js';
import { isRestartable, marksText, type RestartMarks, restartMarksOf } from '../ownership/restart-marks.js';
import type { CheckedObject } from '../survey/check.js';
import type { SetObject } from '../survey/set.js';
import { changedKeys, settingOf, startUpReadsOf } from './start-up.js';

export type Restart = Pick<SetObject, 'restartMarks' | 'restartsFor' | 'awaitsReloader'>;

/** By key, what is to be different about the objects that were checked with their live marks. */
export function restartsIn(objects: readonly CheckedObject[], isEnabled: boolean): ReadonlyMap<string, Restart> {
  const sources = new Map(objects.filter(isWrittenBeforeItsReaders).map((object) => [object.key, object]));
  const readers = new Map<CheckedObject, Map<string, string>>();
  const readersOf = (source: CheckedObject): Map<string, string> => {
    const marks = readers.get(source) ?? new Map(isChanged(source) ? [] : restartMarksOf(source.check.live));
    readers.set(source, marks);
    return marks;
  };
  const restarts = new Map<string, Restart>();

  for (const workload of objects.filter(({ hook, check }) => !hook && isRestartable(check.after))) {
    const { live, after } = workload.check;
    const label = labelOf(refOf(after));
    const before = restartMarksOf(live);
    const versions = new Map(before);
    const restartsFor: string[] = [];
    let awaitsReloader = false;
    for (const source of [...referencesOf(after)].flatMap((key) => sources.get(key) ?? [])) {
      const sourceLabel = labelOf(refOf(source.desired));
      const isReloaded = isRestartedByReloader(after, source.check.after);
      const isOurs = isEnabled && !isReloaded && ![after, templateOf(after), source.check.after].some(optsOut);
      const isStale = live !== undefined && hasStaleValues(live, after, source);
      awaitsReloader ||= isStale && isReloaded;
      const known = restartMarksOf(source.check.live).get(label);
      const mark = !isStale ? known : isOurs && !changesChecksum(live, after) && nextMark(known, live, after, source);
      if (mark) readersOf(source).set(label, mark);
      if (!mark || !isOurs) continue;
      const version = versionIn(mark);
      if (version) versions.set(sourceLabel, version);
      else versions.delete(sourceLabel);
      if (live && version !== before.get(sourceLabel)) restartsFor.push(source.key);
    }
    if (differ(versions, before)) restarts.set(workload.key, { restartMarks: versions, restartsFor, awaitsReloader });
    else if (awaitsReloader) restarts.set(workload.key, { awaitsReloader });
  }

  for (const source of sources.values()) {
    const marks = restartMarksOf(source.check.live);
    if ((marks.size > 0 || readers.has(source)) && differ(readersOf(source), marks))
      restarts.set(source.key, { restartMarks: readersOf(source) });
  }
  return restarts;
}

function differ(a: RestartMarks, b: RestartMarks): boolean {
  return marksText(a) !== marksText(b);
}

/** One that waits for a gate, or runs as a later hook, may be waiting for the very workload that reads it. */
function isWrittenBeforeItsReaders({ desired, gates, events, check }: CheckedObject): boolean {
  const isLate = gates.length > 0 || (events.length > 0 && events.every(({ timing }) => timing === 'post'));
  return isConfigMapOrSecret(desired) && !check.refusal && !isLate;
}

function isChanged({ check: { live, after } }: CheckedObject): boolean {
  return changedKeys(live, after).length > 0;
}

function optsOut(object: unknown): boolean {
  return /^false$/i.test(String(valueAt(object, 'metadata', 'annotations', RESTART_ON_CONFIG)));
}

/** Whether pods are running that have read one of the changing values, and whose successors would read it too. */
function hasStaleValues(live: KubeObject, after: KubeObject, { check: source }: CheckedObject): boolean {
  if ([live, after].some((each) => valueAt(each, 'spec', 'replicas') === 0)) return false;
  const keys = changedKeys(source.live, source.after);
  // A pod that cannot do without a missing object has not started, and reads it as soon as it is there.
  const reads = (workload: KubeObject): boolean =>
    startUpReadsOf(workload, source.live ?? source.after).some(
      ({ covers, isOptional }) => (source.live || isOptional) && keys.some(covers),
    );
  return reads(live) && reads(after);
}

function changesChecksum(live: KubeObject, after: KubeObject): boolean {
  const before = templateOf(live)?.metadata?.annotations ?? {};
  return Object.entries(templateOf(after)?.metadata?.annotations ?? {}).some(
    ([name, value]) => /checksum|hash|sha256|digest/i.test(name) && name in before && before[name] !== value,
  );
}

/** `FIRST.PRESENT.GENERATION`: the digests of the values before the first restart and now, and when that restart was. */
function nextMark(known: string | undefined, live: KubeObject, after: KubeObject, { check }: CheckedObject): string {
  const generation = live.metadata.generation ?? 0;
  if (!check.live) return `absent.created.${generation}`;
  const reads = startUpReadsOf(after, check.live);
  const digest = (source: KubeObject): string => {
    const keys = keysOf(source).filter((key) => reads.some(({ covers }) => covers(key)));
    const values = Object.fromEntries(keys.map((key) => [key, settingOf(source, key)]));
    // Without the UID, whoever sees the annotation in a diff could try guesses of a password against it.
    return shortDigestOf(`${check.live?.metadata.uid} ${sortedJson(values)}`);
  };
  const [first, present, since] = known?.split('.') ?? [];
  // After an edit by hand, nothing says which values the pods of an earlier template have.
  const isContinued = present === digest(check.live);
  return [isContinued ? first : digest(check.live), digest(check.after), isContinued ? since : generation].join('.');
}

/** `undefined` for the values from before the first restart. */
function versionIn(mark: string): string | undefined {
  const [first, present] = mark.split('.');
  return first === present ? undefined : shortDigestOf(mark);
}

function shortDigestOf(text: string): string {
  return digestOf(text).slice(0, 10);
}

/** As `ShouldReload` decides it, in stakater/Reloader's pkg/common/common.go. */
export function isRestartedByReloader(workload: KubeObject, { kind, metadata }: KubeObject): boolean {
  const type = kind.toLowerCase();
  const names = {
    reload: `${type}.reloader.stakater.com/reload`,
    auto: 'reloader.stakater.com/auto',
    typedAuto: `${type}.reloader.stakater.com/auto`,
    search: 'reloader.stakater.com/search',
  };
  const own = workload.metadata.annotations ?? {};
  const isOwn = Object.values(names).some((name) => name in own);
  const annotations = isOwn ? own : (templateOf(workload)?.metadata?.annotations ?? {});
  const listed = (text = ''): readonly string[] => text.split(',').map((each) => each.trim());
  if (metadata.annotations?.['reloader.stakater.com/ignore'] === 'true') return false;
  if (listed(own[`${type}s.exclude.reloader.stakater.com/reload`]).includes(metadata.name)) return false;
  return (
    listed(annotations[names.reload]).some((pattern) => matchesWhole(pattern, metadata.name)) ||
    (annotations[names.search] === 'true' && metadata.annotations?.['reloader.stakater.com/match'] === 'true') ||
    [names.auto, names.typedAuto].some((name) => /^(1|t|T|true|True|TRUE)$/.test(annotations[name] ?? ''))
  );
}

function matchesWhole(pattern: string, name: string): boolean {
  try {
    return new RegExp(`^${pattern}$`).test(name);
  } catch {
    // Reloader passes over a pattern that it cannot compile.
    return false;
  }
}
