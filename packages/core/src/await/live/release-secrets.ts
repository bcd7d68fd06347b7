import type { Api } from '../../cluster/cluster.js';
import type { ReleaseAddress } from '../../deploy/ownership/address.js';
import { ReleaseStore } from '../../deploy/record/store.js';
import { isSecret } from '../../mask/secret-fields.js';
import { RolloutAwaitError } from '../../model/errors.js';
import type { KubeObject } from '../../model/object.js';

/** How many revisions are read. A pod with still older values has outlived several deploys. */
const REVISIONS = 3;

/** The Secrets of a release's latest revisions, or none if its record cannot be read. */
export async function secretsOfRelease(
  api: Api,
  address: ReleaseAddress,
  signal: AbortSignal,
): Promise<readonly KubeObject[]> {
  const store = new ReleaseStore(api, address);
  try {
    const { revisions = [] } = (await store.read(signal)) ?? {};
    const distinct = new Map(revisions.map((revision) => [revision.content?.id, revision]));
    const stored = await Promise.all(
      [...distinct.values()].slice(-REVISIONS).map((each) => store.manifestsOf(each, signal)),
    );
    return stored.flatMap((manifests = []) => manifests.filter(isSecret));
  } catch (error) {
    if (error instanceof RolloutAwaitError || signal.aborted) return [];
    throw error;
  }
}
