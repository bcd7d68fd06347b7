import { describeHint, hintFor } from '../../model/hint.js';
import type { ImageAddress } from '../../model/image-name.js';
import { SECRET } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { coversImage, isPullSecret, registriesOf } from '../../model/pull-secret.js';
import { type Reference, referencesOf } from '../../model/references.js';
import { listText } from '../../model/text.js';
import type { Lookup } from './lookup.js';

const RECREATE = 'Create it with kubectl create secret docker-registry';

export function pullSecretsOf(object: KubeObject): readonly Reference[] {
  return referencesOf(object).filter(({ at }) => at.includes('imagePullSecrets'));
}

/** Why this pull secret has no credentials for the image. The kubelet then pulls without it, which may still work. */
export function pullSecretFault(
  { ref, at }: Reference,
  image: ImageAddress | undefined,
  lookup: Lookup,
): PreflightFinding | undefined {
  const secret = lookup.find(SECRET, ref.namespace, ref.name, true);
  const fault = (problem: string, advice: string): PreflightFinding => ({
    reason: 'ImageUnauthorized',
    severity: 'slow',
    message: `its pull secret "${ref.name}" ${problem}`,
    advice,
    hint: secret ? describeHint(secret) : hintFor('get', 'secrets', { namespace: ref.namespace }),
    path: [ref],
    mayBeIntended: true,
    at,
  });
  if (secret === undefined) return undefined;
  if (secret === null)
    return { ...fault('does not exist', 'Create it in this namespace, or correct the name'), lacks: ref };
  if (!isPullSecret(secret))
    return fault(`has the type ${secret.type ?? 'Opaque'}, which the kubelet ignores`, RECREATE);
  const registries = registriesOf(secret);
  if (!image || !registries || registries.some((entry) => coversImage(entry, image))) return undefined;
  const hosts = [...new Set(registries.map((entry) => entry.split('/')[0] ?? ''))];
  const others = hosts.includes(image.registry) ? 'other repositories there' : listText(hosts);
  const has = others && `, only for ${others}`;
  return fault(`has no login for ${image.registry}${has}`, `${RECREATE} --docker-server=${image.registry}`);
}
