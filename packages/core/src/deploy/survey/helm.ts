// Helm's storage is as in helm/helm pkg/storage/driver/{secrets,util}.go.
import { gunzipSync } from 'node:zlib';
import { parseManifests } from '../../manifest/parse.js';
import { valueAt } from '../../model/json.js';
import { labelOf, refOf } from '../../model/object.js';
import type { Address } from '../ownership/address.js';
import { possibleKeysOf } from '../plan/hooks.js';
import { bytesIn } from '../record/packing.js';
import { OwnResource, SECRETS } from '../record/resource.js';
import type { Run } from './access.js';

const MAX_RELEASE_BYTES = 64 * 1024 * 1024;

/** A forgotten value leaves objects out of the render, and once Helm has forgotten the release nothing lists them. */
export async function warnOfOrphans(
  { name, namespace }: Address,
  isInSet: (key: string) => boolean,
  run: Run,
): Promise<void> {
  const { signal } = run.options;
  try {
    const [secret] = await new OwnResource(run.cluster.api, SECRETS, namespace).list(
      `owner=helm,name=${name},status=deployed`,
      signal,
    );
    if (!secret) return;
    const packed = Buffer.from(String(bytesIn(secret, 'release')), 'base64');
    const text = valueAt(JSON.parse(gunzipSync(packed, { maxOutputLength: MAX_RELEASE_BYTES }).toString()), 'manifest');
    const orphans = parseManifests(String(text), 'Helm').filter(
      ({ object }) => !possibleKeysOf(object, namespace).some(isInSet),
    );
    const labels = orphans.map(({ object }) => labelOf(refOf(object)));
    if (labels.length > 0)
      run.warn(
        `Helm's "${name}" also has ${labels.join(', ')}, which this set lacks and so will neither adopt nor prune. Are its values all here?`,
      );
  } catch {
    signal?.throwIfAborted();
    run.warn(`Helm's record of "${name}" cannot be read, so whether it has objects that this set lacks is not known`);
  }
}
