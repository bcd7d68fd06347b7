import type { AwaitOptions } from '../await/live/session.js';
import { sessionFor } from '../await/live/session-for.js';
import type { Selection } from '../await/targets/selection.js';
import type { Cluster } from '../cluster/cluster.js';
import { checkOptions } from '../model/options.js';
import type { Report } from '../model/report.js';
import { AWAIT_OPTIONS, SELECTION_FIELDS } from './options.js';

const READING_MS = 30_000;

/** Judges the objects once, as they are now. With none named, it covers the namespace's workloads. */
export async function explainObjects(
  cluster: Cluster,
  selection: Selection = {},
  options: AwaitOptions = {},
): Promise<Report> {
  checkOptions('explainObjects', options, AWAIT_OPTIONS);
  checkOptions('a selection', selection, SELECTION_FIELDS);
  const session = sessionFor(cluster, selection, { ...options, timeoutMs: options.timeoutMs ?? READING_MS }, 'once');
  for await (const event of session.events()) {
    if (event.kind === 'Report') return event;
  }
  throw new Error('the run ended without a report');
}
