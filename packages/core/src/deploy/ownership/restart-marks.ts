// The two annotations through which a changed ConfigMap or Secret restarts the workloads that read it.
import { valueAt } from '../../model/json.js';
import { isConfigMapOrSecret } from '../../model/kinds.js';
import { groupKindOf, type KubeObject } from '../../model/object.js';

/** On a ConfigMap or Secret: for each workload, the version of the values that its pods must have. */
export const READERS = 'config.rollout-await/readers';
/** On a pod template: for each ConfigMap or Secret, the version that the pods were restarted for. */
export const VERSIONS = 'config.rollout-await/versions';

/** The entries of either annotation, by an object's name such as `deployment/web`. */
export type RestartMarks = ReadonlyMap<string, string>;

/** Whether the object's controller replaces its pods when its template changes. */
export function isRestartable(object: KubeObject): boolean {
  return /^(Deployment|StatefulSet|DaemonSet)\.apps$|^Rollout\.argoproj\.io$/.test(groupKindOf(object));
}

function pathIn(object: KubeObject): readonly string[] | undefined {
  if (isConfigMapOrSecret(object)) return ['metadata', 'annotations', READERS];
  return isRestartable(object) ? ['spec', 'template', 'metadata', 'annotations', VERSIONS] : undefined;
}

export function restartMarksOf(object: KubeObject | undefined): RestartMarks {
  const path = object && pathIn(object);
  return marksIn(path && valueAt(object, ...path));
}

export function podVersionsOf(pod: KubeObject): RestartMarks {
  return marksIn(pod.metadata.annotations?.[VERSIONS]);
}

function marksIn(text: unknown): RestartMarks {
  const entries = typeof text === 'string' ? text.matchAll(/([^=,]+)=([^,]+)/g) : [];
  return new Map(Array.from(entries, ([, label = '', value = '']) => [label, value]));
}

export function marksText(marks: RestartMarks): string {
  return Array.from(marks, ([label, value]) => `${label}=${value}`)
    .sort()
    .join();
}

/** The manifest with this restart annotation, in place of any that it was exported with. */
export function withRestartMarks(manifest: KubeObject, marks: RestartMarks): KubeObject {
  const path = pathIn(manifest);
  const text = marksText(marks) || undefined;
  return path && valueAt(manifest, ...path) !== text ? (withValueAt(manifest, path, text) as KubeObject) : manifest;
}

/**
 * Sets or removes a nested value. A map that becomes empty is removed too, since applying an empty map would own it.
 */
function withValueAt(map: unknown, [name, ...rest]: readonly string[], value: string | undefined): unknown {
  if (name === undefined) return value;
  const { [name]: present, ...others } = (map ?? {}) as Readonly<Record<string, unknown>>;
  const next = withValueAt(present, rest, value);
  if (next !== undefined) return { ...(map as object), [name]: next };
  return Object.keys(others).length > 0 ? others : undefined;
}
