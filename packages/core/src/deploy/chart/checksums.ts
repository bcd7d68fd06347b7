// Many charts annotate their pods with a checksum of a Secret's template. At an install that template generates the
// password a second time, so the checksum is of a value that was never used, and the next render gives another.
import { hookOf } from '../../model/hooks.js';
import { type Json, sameJson, valueAt } from '../../model/json.js';
import { isConfigMapOrSecret, templateOf } from '../../model/kinds.js';
import type { Manifest } from '../../model/manifest.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { mergeManifest } from '../ownership/merge.js';
import { renderedIdOf } from './render.js';

/** Some charts cut the hash short. */
function isChecksum(name: string, value = ''): boolean {
  return /^[0-9a-f]+$/.test(value) && (value.length === 64 || /checksum/i.test(name));
}

/** Puts Helm's checksums into a render, so that no pod restarts. Returns `undefined` if anything else differs. */
export function withDeployedChecksums(
  manifests: readonly Manifest[],
  deployed: readonly Manifest[],
  warn: (message: string) => void,
): readonly Manifest[] | undefined {
  const earlier = new Map(deployed.map(({ object }) => [renderedIdOf(object), object]));
  const kept = manifests.map((manifest) => {
    const object = withChecksumsOf(earlier.get(renderedIdOf(manifest.object)), manifest.object);
    return object === manifest.object ? manifest : { ...manifest, object };
  });
  const isAsDeployed = ({ object }: Manifest): boolean => {
    const before = earlier.get(renderedIdOf(object));
    // A hook may differ, unless it is a ConfigMap or Secret, which the pods may read.
    return (hookOf(object) && !(before && isConfigMapOrSecret(object))) || sameJson(before, object);
  };
  if (!kept.every(isAsDeployed)) return undefined;
  for (const { object } of kept.filter((each, index) => each !== manifests[index]))
    warn(
      `${labelOf(refOf(object))} keeps Helm's checksum in its pods' annotations, since nothing else has changed. The next deploy will replace its pods, as Helm's next upgrade would`,
    );
  return kept;
}

function withChecksumsOf(deployed: KubeObject | undefined, object: KubeObject): KubeObject {
  if (!deployed || hookOf(object) || !valueAt(object, 'spec', 'template')) return object;
  const before = templateOf(deployed)?.metadata?.annotations ?? {};
  const changed = Object.entries(templateOf(object)?.metadata?.annotations ?? {}).flatMap(([name, value]) =>
    value !== before[name] && isChecksum(name, value) && isChecksum(name, before[name]) ? [[name, before[name]]] : [],
  );
  if (changed.length === 0) return object;
  const template = { metadata: { annotations: Object.fromEntries(changed) } };
  return mergeManifest(object as Json, { spec: { template } }, undefined) as KubeObject;
}
