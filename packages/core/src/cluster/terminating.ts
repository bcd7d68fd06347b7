import type { KubeObject } from '../model/object.js';
import { inTime } from './abort.js';
import type { Api } from './cluster.js';

/** A set that spans more namespaces is not worth a request for each. */
const MAX_NAMESPACES = 3;
/** This is often a run's first request, so its time includes the credential plugin and the handshake. */
const READ_TIMEOUT_MS = 20_000;

/** A warning for each of these namespaces that is being deleted. A namespace that cannot be read gets none. */
export async function terminatingWarnings(
  api: Api,
  namespaces: readonly (string | undefined)[],
  stop: AbortSignal | undefined,
): Promise<readonly string[]> {
  const names = [...new Set(namespaces)].filter((name) => name !== undefined).slice(0, MAX_NAMESPACES);
  const warnings = names.map(async (name) => {
    const path = `/api/v1/namespaces/${encodeURIComponent(name)}`;
    const read = (signal: AbortSignal): Promise<KubeObject> => api.json({ path, signal, retry: false });
    const namespace = await inTime(READ_TIMEOUT_MS, stop, read).catch(() => undefined);
    return namespace?.metadata?.deletionTimestamp
      ? [`namespace/${name} is terminating: what is in it will be deleted, and nothing can be created there`]
      : [];
  });
  return (await Promise.all(warnings)).flat();
}
