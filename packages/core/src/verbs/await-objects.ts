import type { AwaitOptions } from '../await/live/session.js';
import { sessionFor } from '../await/live/session-for.js';
import type { Selection } from '../await/targets/selection.js';
import type { Cluster } from '../cluster/cluster.js';
import type { RunEvent } from '../model/report.js';

/** Waits until the objects are ready, fail or time out. It only reads. The last event is always the report. */
export async function* awaitObjects(
  cluster: Cluster,
  selection: Selection,
  options: AwaitOptions = {},
): AsyncGenerator<RunEvent, void> {
  yield* sessionFor(cluster, selection, options, 'wait').events();
}
