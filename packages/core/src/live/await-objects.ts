import { Engine } from '../await/engine.js';
import { DEFAULT_LOG_LINES, type Mode, settingsFrom, type WaitOptions } from '../await/options.js';
import { run } from '../await/run.js';
import type { Selection } from '../await/selection.js';
import type { Cluster } from '../cluster/cluster.js';
import { errorReport } from '../model/errors.js';
import type { RunEvent } from '../model/report.js';
import { LiveSource } from './live-source.js';
import { resolveSelection } from './resolve.js';

export interface AwaitOptions extends WaitOptions {
  /** Aborting ends the run with an `interrupted` report. */
  readonly signal?: AbortSignal;
}

/** Waits until the objects are ready, fail or time out. It only reads. The last event is always the report. */
export function awaitObjects(
  cluster: Cluster,
  selection: Selection,
  options: AwaitOptions = {},
): AsyncIterable<RunEvent> {
  return observe(cluster, selection, options, 'wait');
}

export async function* observe(
  cluster: Cluster,
  selection: Selection,
  { signal, ...options }: AwaitOptions,
  mode: Mode,
): AsyncGenerator<RunEvent, void> {
  const engine = new Engine(settingsFrom(options, mode));
  const source = new LiveSource(cluster, {
    logLines: options.logLines ?? DEFAULT_LOG_LINES,
    spansNamespaces: selection.allNamespaces === true,
  });
  const interrupt = (): void => source.push({ type: 'stop' });
  if (signal?.aborted) interrupt();
  signal?.addEventListener('abort', interrupt);
  resolveSelection(cluster, selection, signal).then(
    ({ targets, queries }) => {
      for (const target of targets) source.push({ type: 'target', target });
      for (const query of queries) source.push({ type: 'query', query });
      source.push({ type: 'sealed' });
    },
    (error: unknown) => source.push({ type: 'stop', error: errorReport(error) }),
  );
  try {
    yield* run(engine, source);
  } finally {
    signal?.removeEventListener('abort', interrupt);
  }
}
