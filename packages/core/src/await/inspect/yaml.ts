import { yamlLinesOf } from '../../deploy/diff/yaml-lines.js';
import type { Masker } from '../../mask/masker.js';
import type { JsonMap } from '../../model/json.js';
import { type KubeObject, keyOf, type ObjectRef } from '../../model/object.js';
import type { Snapshot } from '../snapshot/snapshot.js';
import { type ReadState, readStateOf } from './read-state.js';

export interface Yaml extends ReadState {
  /** Empty until the object has been read whole. */
  readonly lines: readonly string[];
}

export function wholeObject(
  snapshot: Snapshot,
  { apiVersion, kind, namespace, name }: ObjectRef,
): ReadState & { readonly object: KubeObject | undefined } {
  const ref = { apiVersion, kind, namespace, name };
  const readState = readStateOf(snapshot, [{ ...ref, whole: true }]);
  return { ...readState, object: readState.coverage === 'read' ? snapshot.get(keyOf(ref)) : undefined };
}

/** The object as masked YAML. A pod's status may quote its containers' output, so it is masked like a message. */
export function maskedYamlLines({ status, ...rest }: KubeObject, masker: Masker): readonly string[] {
  const object = (status === undefined ? rest : { ...rest, status: masker.outgoing(status) }) as KubeObject;
  const [masked] = masker.states(object, [object as JsonMap, {}]);
  return yamlLinesOf(masked) ?? ['It is too large to show.'];
}
