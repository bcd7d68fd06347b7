// Helm's storage is as in helm/helm pkg/storage/driver/{secrets,util}.go.
import { gunzipSync } from 'node:zlib';
import { parseManifests } from '../../manifest/parse.js';
import { InputError, RolloutAwaitError } from '../../model/errors.js';
import { type JsonMap, parseJson } from '../../model/json.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { ChartSummary } from '../../model/report.js';
import type { Address } from '../ownership/address.js';
import { possibleKeysOf } from '../plan/hooks.js';
import { bytesIn } from '../record/packing.js';
import { OwnResource, SECRETS } from '../record/resource.js';
import type { Run } from './access.js';

const MAX_RELEASE_BYTES = 64 * 1024 * 1024;

/** What we read of helm/helm pkg/release/v1/release.go. */
export interface HelmRelease {
  readonly version: number;
  readonly info: { readonly notes?: string };
  readonly chart: { readonly metadata: ChartSummary };
  /** The user's values. */
  readonly config?: JsonMap;
  readonly manifest?: string;
  readonly hooks?: readonly { readonly path: string; readonly manifest: string }[];
}

export interface HelmHistory {
  /** The revision that Helm would upgrade from. */
  readonly deployed: HelmRelease;
  /** The number of the newest, which may have failed. */
  readonly last: number;
}

export function textOf({ manifest = '', hooks = [] }: HelmRelease): string {
  return [manifest, ...hooks.map((hook) => hook.manifest)].join('\n');
}

/** `undefined` if Helm has no such release, or has uninstalled it. */
export async function readHelmHistory({ name, namespace }: Address, run: Run): Promise<HelmHistory | undefined> {
  const { signal } = run.options;
  const secrets = new OwnResource(run.cluster.api, SECRETS, namespace);
  const numberOf = ({ metadata }: KubeObject): number => Number(metadata.labels?.version);
  const listed = await secrets.list(`owner=helm,name=${name}`, signal, true);
  const revisions = listed.toSorted((a, b) => numberOf(a) - numberOf(b));
  const newest = revisions.at(-1);
  if (!newest || newest.metadata.labels?.status === 'uninstalled') return undefined;
  const { metadata } = revisions.findLast((each) => each.metadata.labels?.status === 'deployed') ?? newest;
  const secret = await secrets.get(metadata.name, signal);
  if (!secret) return undefined;
  try {
    const packed = Buffer.from(String(bytesIn(secret, 'release')), 'base64');
    const json = gunzipSync(packed, { maxOutputLength: MAX_RELEASE_BYTES }).toString();
    return { deployed: parseJson(json) as unknown as HelmRelease, last: numberOf(newest) };
  } catch {
    throw new InputError(
      `Helm's record in secret/${metadata.name} cannot be read. Delete it, and give the release's values with --values`,
    );
  }
}

/** A forgotten value leaves objects out of the render, and once Helm has forgotten the release nothing lists them. */
export async function warnOfOrphans(address: Address, isInSet: (key: string) => boolean, run: Run): Promise<void> {
  const { name, namespace } = address;
  try {
    const history = await readHelmHistory(address, run);
    const orphans = parseManifests(history?.deployed.manifest ?? '', 'Helm').filter(
      ({ object }) => !possibleKeysOf(object, namespace).some(isInSet),
    );
    const labels = orphans.map(({ object }) => labelOf(refOf(object)));
    if (labels.length > 0)
      run.warn(
        `Helm's "${name}" also has ${labels.join(', ')}, which this set lacks and so will neither adopt nor prune. Are its values all here?`,
      );
  } catch (error) {
    if (!(error instanceof RolloutAwaitError)) throw error;
    run.warn(`Helm's record of "${name}" cannot be read, so whether it has objects that this set lacks is not known`);
  }
}
