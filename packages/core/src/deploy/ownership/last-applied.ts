import { firstDifferingField } from '../../model/applied-fields.js';
import { type Json, parseJson, sortedJson } from '../../model/json.js';
import { type KubeObject, LAST_APPLIED } from '../../model/object.js';
import { quantityOf } from '../../model/quantity.js';
import { cleanManifest } from './desired.js';
import { fieldIdOf, fieldPath } from './field-set.js';

export const ANNOTATIONS_PATH = fieldPath('metadata', 'annotations');
export const LAST_APPLIED_FIELD = fieldIdOf(fieldPath('metadata', 'annotations', LAST_APPLIED));
/** The server's limit for all of an object's annotations together. */
export const MAX_ANNOTATION_BYTES = 262_144;

export function lastAppliedTextOf(live: KubeObject): string | undefined {
  return live.metadata.annotations?.[LAST_APPLIED];
}

/** The manifest in the annotation, if it can be read. */
export function lastApplied(live: KubeObject): KubeObject | undefined {
  try {
    const manifest = parseJson(lastAppliedTextOf(live) ?? '') as KubeObject;
    const {
      apiVersion,
      kind,
      metadata: { name, namespace },
    } = live;
    return cleanManifest({ ...manifest, apiVersion, kind, metadata: { ...manifest.metadata, name, namespace } }, true);
  } catch {
    return undefined;
  }
}

/** Whether the annotation says something that is no longer true of the object. */
export function isAnnotationStale(live: KubeObject): boolean {
  if (lastAppliedTextOf(live) === undefined) return false;
  const manifest = lastApplied(live);
  // The server fills in empty values, as in `clusterIP: ""`. It also replaces some zeros with a default, which we
  // assume to have happened only if no other manager has written to the object.
  const isAlone =
    (live.metadata.managedFields ?? []).filter(({ subresource }) => subresource !== 'status').length === 1;
  const isKept = (written: Json | undefined, stored: Json | undefined): boolean =>
    written === '' || (written === 0 && isAlone) || isStoredAs(written, stored);
  return !manifest || firstDifferingField(manifest as Json, live as Json, '.', isKept) !== undefined;
}

/** Whether the server would store the written value as this one. It leaves out zero values and rewrites quantities. */
export function isStoredAs(written: Json | undefined, stored: Json | undefined): boolean {
  return written === stored || (!written && !stored) || quantityOf(written) === quantityOf(stored);
}

/** The annotation's text, byte for byte as kubectl writes it. Otherwise kubectl's next apply would report a change. */
export function annotationText(manifest: KubeObject): string {
  const text = sortedJson({ ...manifest, metadata: { annotations: {}, ...manifest.metadata } } as Json);
  return `${text.replace(/[<>&\u2028\u2029]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)}\n`;
}
