import { type AwaitOptions, AwaitOptionsSchema } from '../await/engine/options.js';
import { sessionFor } from '../await/live/session-for.js';
import { type Selection, SelectionSchema } from '../await/targets/selection.js';
import type { Cluster } from '../cluster/cluster.js';
import type { RunEvent } from '../model/report.js';
import { validateOptions } from '../model/validation.js';

/** Waits until the objects are ready, fail or time out. It only reads. The last event is always the report. */
export async function* awaitObjects(
  cluster: Cluster,
  selection: Selection,
  options: AwaitOptions = {},
): AsyncGenerator<RunEvent, void> {
  validateOptions('awaitObjects', AwaitOptionsSchema, options);
  validateOptions('the selection of awaitObjects', SelectionSchema, selection);
  yield* sessionFor(cluster, selection, options, 'wait').events();
}
