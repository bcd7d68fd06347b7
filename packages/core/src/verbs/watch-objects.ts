import type { AwaitOptions } from '../await/engine/options.js';
import { readModelOf } from '../await/inspect/read-model.js';
import { sessionFor } from '../await/live/session-for.js';
import type { Selection } from '../await/targets/selection.js';
import type { Cluster } from '../cluster/cluster.js';
import { openLog } from '../cluster/logs.js';
import { takeStep } from '../deploy/execute/screen-action.js';
import { ApiError } from '../model/errors.js';
import { headOf } from '../model/text.js';
import type { Observation, WatchedRelease } from '../observation.js';

/** How many of a log's existing lines are read before it is followed. */
const TAIL_LINES = 500;
const MAX_LINE_LENGTH = 1000;

/** Follows the objects, or with none named the namespace's workloads, until the signal aborts. By itself it only reads. */
export function watchObjects(
  cluster: Cluster,
  selection: Selection,
  options: AwaitOptions & { readonly allowActions?: boolean },
): Observation {
  const session = sessionFor(cluster, selection, options, 'follow');
  const { masker, podSecrets } = session;
  return {
    model: readModelOf(session.engine, masker, {
      areSecretsLoaded: (pods) => podSecrets.areSecretsLoaded(pods),
      readsRelease: selection.release !== undefined,
    }),
    isWatch: true,
    context: cluster.context,
    namespace: selection.allNamespaces ? undefined : cluster.namespace,
    events: (afterStep) => session.events(afterStep),
    now: () => cluster.api.now(),
    want: (needs) => session.want('viewer', needs),
    async *logs(request, signal) {
      const followed = { ...request, follow: !request.previous, tailLines: TAIL_LINES };
      // The pod's Secrets are looked up before the first line too, as by then the pod may have left the snapshot.
      await session.learnPod(request.namespace, request.pod);
      let kubeletError: string | undefined;
      const batches = await openLog(cluster.api, followed, signal, (text) => {
        kubeletError = text;
      });
      for await (const lines of batches) {
        await session.learnPod(request.namespace, request.pod);
        // A line is cut only after it has been masked, since half a Secret's value would not be recognised.
        yield masker.outgoing(lines).map(({ at, text }) => ({ at, text: shortened(text) }));
      }
      if (kubeletError) throw new ApiError(500, masker.outgoing(kubeletError));
    },
    release: selection.release === undefined ? undefined : watchedRelease(cluster, selection.release),
    act: options.allowActions ? (step) => takeStep(cluster, step) : undefined,
  };
}

function shortened(line: string): string {
  return line.length > MAX_LINE_LENGTH ? `${headOf(line, MAX_LINE_LENGTH)}...` : line;
}

function watchedRelease(cluster: Cluster, name: string): WatchedRelease {
  return {
    name,
    async revisions(signal) {
      const { releaseHistory } = await import('./release-history.js');
      const { releases } = await releaseHistory(cluster, { name, signal });
      return releases[0]?.revisions ?? [];
    },
  };
}
