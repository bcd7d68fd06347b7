import { type AwaitOptions, AwaitOptionsSchema } from '../await/engine/options.js';
import { sessionFor } from '../await/live/session-for.js';
import { type Selection, SelectionSchema } from '../await/targets/selection.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Report } from '../model/report.js';
import { validateOptions } from '../model/validation.js';

const DEFAULT_READ_TIMEOUT_MS = 30_000;

/** Judges the objects once, as they are now. With none named, it covers the namespace's workloads. */
export async function explainObjects(
  cluster: Cluster,
  selection: Selection = {},
  options: AwaitOptions = {},
): Promise<Report> {
  validateOptions('explainObjects', AwaitOptionsSchema, options);
  validateOptions('the selection of explainObjects', SelectionSchema, selection);
  const session = sessionFor(
    cluster,
    selection,
    { ...options, timeoutMs: options.timeoutMs ?? DEFAULT_READ_TIMEOUT_MS },
    'once',
  );
  for await (const event of session.events()) {
    if (event.kind === 'Report') return event;
  }
  throw new Error('the run ended without a report');
}
