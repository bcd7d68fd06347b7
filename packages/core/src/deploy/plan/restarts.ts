// Decides which workloads are restarted because a ConfigMap or Secret changes.
//
// A workload is restarted by putting a version in an annotation of its pod template. The version is a digest of the
// values that the workload reads. The write that changes the values also notes each reader's version on the ConfigMap
// or Secret itself, so if the run is killed before it writes the workload, the next run still restarts it.
//
// The values from before a workload's first restart have no version and no annotation. So taking a workload over does
// not change its template, and going back to those values gives the earlier template, whose pods may still be serving.

import { RESTART_ON_CONFIG } from '../../await/rules/annotations.js';
import { changedAt, keysOf } from '../../model/configuration.js';
import { runsOnlyAfterRollout } from '../../model/hooks.js';
import { sortedJson, valueAt } from '../../model/json.js';
import { isConfigMapOrSecret, type Pod, templateOf, timeOf } from '../../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { asOwner, isLive, isPodOf, reportedContainers } from '../../model/pod.js';
import { referencedKeysOf } from '../../model/references.js';
import { digestOf } from '../ownership/address.js';
import { type FieldSet, fieldIdOf, fieldPath } from '../ownership/field-set.js';
import { appliedFieldsOf, fieldsOf, isApplyEntry, isManualEdit, managedFieldsOf } from '../ownership/managers.js';
import {
  isRestartable,
  marksText,
  podVersionsOf,
  type RestartMarks,
  restartMarksOf,
} from '../ownership/restart-marks.js';
import type { CheckedObject } from '../survey/check.js';
import type { SetObject } from '../survey/set.js';
import { isTestEvent } from './hooks.js';
import { isRestartedByReloader } from './reloader.js';
import { changedKeys, configValueOf, startUpReadsOf } from './startup-reads.js';

export type Restart = Pick<SetObject, 'restartMarks' | 'restartsFor' | 'awaitsReloader'>;

interface RestartContext {
  readonly isEnabled: boolean;
  readonly manager: string;
  /** The pods of each namespace that `namespacesNeedingPods` names, if they could be read. */
  readonly pods: ReadonlyMap<string | undefined, readonly Pod[]>;
}

/**
 * The namespaces whose pods must be read, because the annotations alone do not show which values the pods have. That is
 * so when values may be going back to earlier ones, and after someone has edited them by hand.
 */
export function namespacesNeedingPods(
  objects: readonly CheckedObject[],
  manager: string,
): ReadonlySet<string | undefined> {
  const read = new Set(
    objects.flatMap(({ check: { live } }) => (live && isRestartable(live) ? [...referencedKeysOf(live)] : [])),
  );
  const inDoubt = objects
    .filter((source) => read.has(source.key) && isWrittenBeforeItsReaders(source))
    .filter(
      (source) =>
        (isChanged(source) && restartMarksOf(source.check.live).size > 0) || editedKeys(source, manager).length > 0,
    );
  return new Set(inDoubt.map(({ desired }) => desired.metadata.namespace));
}

/** The restart annotations to change, by object key. `objects` were checked with the annotations that they have now. */
export function restartsIn(
  objects: readonly CheckedObject[],
  { isEnabled, manager, pods }: RestartContext,
): ReadonlyMap<string, Restart> {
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
    for (const source of [...referencedKeysOf(after)].flatMap((key) => sources.get(key) ?? [])) {
      const sourceLabel = labelOf(refOf(source.desired));
      const isReloaded = isRestartedByReloader(after, source.check.after);
      const isRestartedByUs = isEnabled && !isReloaded && ![after, templateOf(after), source.check.after].some(optsOut);
      const { hasOlderPods, isReusable } = podsSinceLastWrite(live, source, pods);
      const edited = hasOlderPods ? editedKeys(source, manager) : [];
      const changed = changedKeys(source.check.live, source.check.after);
      const isStale = live !== undefined && readsAny([...changed, ...edited], live, after, source);
      awaitsReloader ||= isStale && isReloaded && changed.length > 0;
      const known = restartMarksOf(source.check.live).get(label);
      const mark = !isStale
        ? known
        : isRestartedByUs && !changesChecksum(live, after) && nextMark(known, live, after, source, isReusable);
      if (mark) readersOf(source).set(label, mark);
      if (!mark || !isRestartedByUs) continue;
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

/**
 * Whether this ConfigMap or Secret can safely be written before the workloads that read it. One that has a gate, or is
 * a post hook of Argo CD's, may itself be waiting for such a workload.
 */
function isWrittenBeforeItsReaders({ desired, gates, hook, events, check }: CheckedObject): boolean {
  const isLate =
    gates.length > 0 || (runsOnlyAfterRollout(events) && (hook?.tool !== 'Helm' || events.every(isTestEvent)));
  return isConfigMapOrSecret(desired) && !check.refusal && !isLate;
}

function isChanged({ check: { live, after } }: CheckedObject): boolean {
  return changedKeys(live, after).length > 0;
}

function optsOut(object: unknown): boolean {
  return /^false$/i.test(String(valueAt(object, 'metadata', 'annotations', RESTART_ON_CONFIG)));
}

/** The keys that were edited by hand and that the manifest now takes back. It is empty if another tool owns fields. */
function editedKeys({ desired, check: { live } }: CheckedObject, manager: string): readonly string[] {
  const entries = live ? managedFieldsOf(live) : [];
  const ours = appliedFieldsOf(entries, manager);
  const edited = fieldsOf(...entries.filter(isManualEdit));
  const isIn = (fields: FieldSet, key: string): boolean =>
    ['data', 'binaryData'].some((map) => fields.has(fieldIdOf(fieldPath(map, key))));
  if (edited.size === 0 || !entries.every((entry) => isManualEdit(entry) || isApplyEntry(entry, manager))) return [];
  return keysOf(desired).filter((key) => configValueOf(desired, key) && isIn(edited, key) && !isIn(ours, key));
}

/** What the start times of a workload's containers show about the values that they have read. */
function podsSinceLastWrite(
  workload: KubeObject | undefined,
  { desired, check }: CheckedObject,
  pods: RestartContext['pods'],
): { readonly hasOlderPods: boolean; readonly isReusable: (version: string | undefined) => boolean } {
  const listed = workload && pods.get(workload.metadata.namespace);
  if (!listed || !check.live) return { hasOlderPods: false, isReusable: () => false };
  const writtenAt = changedAt(check.live);
  const runs = listed
    .filter((pod) => isLive(pod) && isPodOf(asOwner(workload), pod))
    .flatMap((pod) => {
      const version = podVersionsOf(pod).get(labelOf(refOf(desired)));
      const starts = reportedContainers(pod).flatMap(({ status }) => status.state?.running?.startedAt ?? []);
      return starts.map((time) => ({ version, isOlder: timeOf(time) < writtenAt }));
    });
  return {
    hasOlderPods: runs.some(({ isOlder }) => isOlder),
    // A pod with an earlier template that started after the last change has the newer values, so it cannot be reused.
    isReusable: (version) => runs.every((run) => run.version !== version || run.isOlder),
  };
}

/** Whether running pods have read one of these keys at start-up, and their replacements would read it too. */
function readsAny(
  keys: readonly string[],
  live: KubeObject,
  after: KubeObject,
  { check: source }: CheckedObject,
): boolean {
  if ([live, after].some((each) => valueAt(each, 'spec', 'replicas') === 0)) return false;
  // A pod that requires a missing ConfigMap or Secret has not started yet, and reads it as soon as it exists.
  const reads = (workload: KubeObject): boolean =>
    startUpReadsOf(workload, source.live ?? source.after).some(
      ({ covers, isOptional }) => (source.live || isOptional) && keys.some(covers),
    );
  return reads(live) && reads(after);
}

/** Whether the template has a checksum annotation that changes, which restarts the pods without our help. */
function changesChecksum(live: KubeObject, after: KubeObject): boolean {
  const before = templateOf(live)?.metadata?.annotations ?? {};
  return Object.entries(templateOf(after)?.metadata?.annotations ?? {}).some(
    ([name, value]) => /checksum|hash|sha256|digest/i.test(name) && name in before && before[name] !== value,
  );
}

/**
 * A reader's next mark, `FIRST.PRESENT.GENERATION`: the digest of the values before the first restart, the digest of
 * the new values, and the workload's generation at that first restart.
 */
function nextMark(
  known: string | undefined,
  live: KubeObject,
  after: KubeObject,
  { check }: CheckedObject,
  isReusable: (version: string | undefined) => boolean,
): string {
  const generation = live.metadata.generation ?? 0;
  if (!check.live) return `absent.created.${generation}`;
  const reads = startUpReadsOf(after, check.live);
  const digest = (source: KubeObject): string => {
    const keys = keysOf(source).filter((key) => reads.some(({ covers }) => covers(key)));
    const values = Object.fromEntries(keys.map((key) => [key, configValueOf(source, key)]));
    // The UID is a salt. Without it, anyone who sees the annotation in a diff could test guesses of a password.
    return shortDigestOf(`${check.live?.metadata.uid} ${sortedJson(values)}`);
  };
  const [first, present, since] = known?.split('.') ?? [];
  const before = digest(check.live);
  const next = digest(check.after);
  const continued = [first, next, since].join('.');
  // After an edit by hand it is not known which values the older pods have, so the mark starts afresh.
  if (present === before && before !== next && isReusable(versionIn(continued))) return continued;
  return [before === next ? 'edited' : before, next, generation].join('.');
}

/** The version that a mark gives the pod template. It is `undefined` for the values from before the first restart. */
function versionIn(mark: string): string | undefined {
  const [first, present] = mark.split('.');
  return first === present ? undefined : shortDigestOf(mark);
}

function shortDigestOf(text: string): string {
  return digestOf(text).slice(0, 10);
}
