import type { AwaitOptions } from '../await/live/session.js';
import { sessionFor } from '../await/live/session-for.js';
import type { Selection } from '../await/targets/selection.js';
import type { Cluster } from '../cluster/cluster.js';
import { checkOptions } from '../model/options.js';
import type { RunEvent } from '../model/report.js';
import { AWAIT_OPTIONS, SELECTION_FIELDS } from './options.js';

/** Waits until the objects are ready, fail or time out. It only reads. The last event is always the report. */
export async function* awaitObjects(
  cluster: Cluster,
  selection: Selection,
  options: AwaitOptions = {},
): AsyncGenerator<RunEvent, void> {
  checkOptions('awaitObjects', options, AWAIT_OPTIONS);
  checkOptions('a selection', selection, SELECTION_FIELDS);
  yield* sessionFor(cluster, selection, options, 'wait').events();
}
