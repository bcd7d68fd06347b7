// Helm's storage is as in helm/helm pkg/storage/driver/{secrets,util}.go, and its marks as in pkg/action/validate.go.
import { gunzipSync } from 'node:zlib';
import { parseManifests } from '../../manifest/parse.js';
import { valueAt } from '../../model/json.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { ReleaseSummary } from '../../model/report.js';
import { kubectl } from '../../model/text.js';
import { fieldPath, idOf } from '../ownership/field-set.js';
import type { Address } from '../record/address.js';
import { bytesIn } from '../record/packing.js';
import type { ReleaseRecord } from '../record/record.js';
import { OwnResource, SECRETS } from '../record/resource.js';
import type { Run } from '../survey/access.js';
import { possibleKeysOf } from './divide.js';

const MARKS = ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace'];
const MAX_RELEASE_BYTES = 64 * 1024 * 1024;

export const HELM_MARKS = new Set(MARKS.map((name) => idOf(fieldPath('metadata', 'annotations', name))));

export function helmReleaseOf({ metadata }: KubeObject): Address | undefined {
  const [name, namespace] = MARKS.map((mark) => metadata.annotations?.[mark]);
  return name && namespace ? { name, namespace } : undefined;
}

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

/** What to tell once a run has gone well, while Helm still lists a release that was taken over. */
export function helmNotices(
  { helmReleases = [] }: ReleaseRecord,
  action: ReleaseSummary['action'],
  hintFlags: readonly string[] = [],
): string[] {
  return helmReleases.map(({ name, namespace }) => {
    if (action === 'rollback')
      return `the fields of "${name}" are no longer Helm's, so to deploy it with Helm again, give helm upgrade --force-conflicts`;
    const command = kubectl(namespace, 'delete', 'secret', '-l', `owner=helm,name=${name}`, ...hintFlags);
    return `Helm still lists "${name}", and helm uninstall would delete its objects. To make Helm forget it and leave them running: ${command}`;
  });
}
