// Reads Helm's release Secrets, whose format is in helm/helm pkg/storage/driver/{secrets,util}.go.
import { gunzipSync } from 'node:zlib';
import { parseManifests } from '../../manifest/parse.js';
import { InputError, RolloutAwaitError } from '../../model/errors.js';
import { type JsonMap, parseJson } from '../../model/json.js';
import { timeOf } from '../../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { ChartSummary } from '../../model/report.js';
import type { ReleaseAddress } from '../ownership/address.js';
import { possibleKeysOf } from '../plan/hooks.js';
import { bytesIn } from '../record/packing.js';
import { RecordClient, SECRETS } from '../record/resource.js';
import type { DeployContext } from './access.js';

const MAX_RELEASE_BYTES = 64 * 1024 * 1024;

/** The fields that we read of helm/helm pkg/release/v1/release.go. */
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
  /** The newest revision, which may have failed or may still be in progress. */
  readonly last: HelmRelease;
  /** The newest revision's status, such as `failed` or `pending-upgrade`. */
  readonly status: string | undefined;
  /** When Helm began the newest revision. */
  readonly changedAt: number;
}

export function helmManifestsOf({ manifest = '', hooks = [] }: HelmRelease): string {
  return [manifest, ...hooks.map((hook) => hook.manifest)].join('\n');
}

/** `undefined` if Helm has no such release, or has uninstalled it. */
export async function readHelmHistory(
  { name, namespace }: ReleaseAddress,
  run: DeployContext,
): Promise<HelmHistory | undefined> {
  const { signal } = run.options;
  const secrets = new RecordClient(run.cluster.api, SECRETS, namespace);
  const numberOf = ({ metadata }: KubeObject): number => Number(metadata.labels?.version);
  const listed = await secrets.list(`owner=helm,name=${name}`, signal, true);
  const revisions = listed.toSorted((a, b) => numberOf(a) - numberOf(b));
  const newest = revisions.at(-1);
  if (!newest || newest.metadata.labels?.status === 'uninstalled') return undefined;
  const good = revisions.findLast((each) => each.metadata.labels?.status === 'deployed') ?? newest;
  const open = async ({ metadata }: KubeObject): Promise<HelmRelease> => {
    const secret = await secrets.get(metadata.name, signal);
    try {
      const packed = Buffer.from(String(secret && bytesIn(secret, 'release')), 'base64');
      return parseJson(gunzipSync(packed, { maxOutputLength: MAX_RELEASE_BYTES }).toString()) as unknown as HelmRelease;
    } catch {
      throw new InputError(
        `Helm's record in secret/${metadata.name} cannot be read. Delete it, and give the release's values with --values`,
      );
    }
  };
  const deployed = await open(good);
  const last = good === newest ? deployed : await open(newest);
  return {
    deployed,
    last,
    status: newest.metadata.labels?.status,
    changedAt: timeOf(newest.metadata.creationTimestamp),
  };
}

/**
 * Warns of objects in Helm's release that the set lacks. A forgotten value can leave objects out of the render, and
 * nothing tracks them once Helm's record is deleted.
 */
export async function warnOfHelmLeftovers(
  address: ReleaseAddress,
  isInSet: (key: string) => boolean,
  run: DeployContext,
  alreadyRead?: HelmHistory,
): Promise<void> {
  const { name, namespace } = address;
  try {
    const history = alreadyRead ?? (await readHelmHistory(address, run));
    if (!history) return;
    const { deployed, last, status } = history;
    if (status !== 'deployed')
      run.warn(
        `revision ${last.version} of Helm's "${name}" is ${status}. ${last === deployed ? 'Its install hooks may not have run, and a takeover does not run them' : `The takeover is based on revision ${deployed.version}`}. Make sure that no helm command is still running for it`,
      );
    const orphans = [...new Set([deployed, last])]
      .flatMap(({ manifest = '' }) => parseManifests(manifest, 'Helm'))
      .filter(({ object }) => !possibleKeysOf(object, namespace).some(isInSet));
    const labels = [...new Set(orphans.map(({ object }) => labelOf(refOf(object))))];
    if (labels.length > 0)
      run.warn(
        `Helm's "${name}" also has ${labels.join(', ')}, which this set lacks and so will neither adopt nor prune. Check that you have given all of that release's values`,
      );
  } catch (error) {
    if (!(error instanceof RolloutAwaitError)) throw error;
    run.warn(
      `Helm's record of "${name}" cannot be read, so it is not known whether it has objects that this set lacks: ${run.masker.text(error.message)}`,
    );
  }
}
