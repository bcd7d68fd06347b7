import { onAbort } from '../../cluster/abort.js';
import { bounded } from '../../cluster/bounded.js';
import type { Cluster } from '../../cluster/cluster.js';
import { terminatingWarnings } from '../../cluster/terminating.js';
import { warnOfThrottling } from '../../cluster/throttling-notice.js';
import { Masker } from '../../mask/masker.js';
import { WORKLOAD_KINDS } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, keyOf } from '../../model/object.js';
import { API_VERSION, type ObjectReport, type Report, type RunEvent } from '../../model/report.js';
import { Engine } from '../engine/engine.js';
import { type AwaitOptions, DEFAULT_LOG_LINES, type Mode, type Settings, settingsFrom } from '../engine/options.js';
import { runEngine } from '../engine/run.js';
import type { Input, Notice, Tick } from '../engine/source.js';
import type { RunLogs } from '../logs/run-logs.js';
import type { Recorder } from '../recording/recorder.js';
import type { Need } from '../snapshot/need.js';
import { podIn, podsQuotedBy, podsQuotedIn } from '../snapshot/quoted-pods.js';
import { topic } from '../snapshot/snapshot.js';
import { LiveSource } from './live-source.js';
import { PodSecrets } from './pod-secrets.js';

/** The engine, running against a cluster. Its clock starts now. */
export class Session {
  readonly engine: Engine;
  readonly masker: Masker;
  readonly podSecrets: PodSecrets;
  readonly #cluster: Cluster;
  readonly #source: LiveSource;
  readonly #signal: AbortSignal | undefined;
  readonly #recorder: Promise<Recorder> | undefined;
  readonly #logs: Promise<RunLogs> | undefined;
  /** The release whose objects are the targets. Its Secrets are read before any text from a pod or a controller is shown. */
  release: string | undefined;
  #lateWarnings: Promise<readonly string[]> | undefined;

  constructor(
    cluster: Cluster,
    options: AwaitOptions &
      Pick<Settings, 'run'> & { readonly masker?: Masker; readonly onNotice?: (notice: Notice) => void },
    mode: Mode,
    spansNamespaces = false,
  ) {
    this.engine = new Engine(
      { ...settingsFrom(options, mode), run: options.run },
      undefined,
      spansNamespaces ? 'cluster' : 'namespaces',
    );
    this.#cluster = bounded(cluster, options.concurrency);
    this.masker = options.masker ?? new Masker(options);
    this.podSecrets = new PodSecrets(this.#cluster.api, this.masker, options.signal, () => this.#source.wake());
    this.#source = new LiveSource(this.#cluster, {
      masker: this.masker,
      beforeLog: ({ namespace, pod }) => this.learnPod(namespace, pod),
      logLines: options.logLines ?? DEFAULT_LOG_LINES,
      waiting: () => this.engine.targetTable.counts.waiting,
      onNotice: (notice) => {
        // The next step may delete a hook, so the hook's log is read to its end first.
        if (!this.#logs || notice.type === 'rewritten') options.onNotice?.(notice);
        else void this.#logs.then((each) => each.caughtUp()).then(() => options.onNotice?.(notice));
      },
      spansNamespaces,
      readsOnce: mode === 'once',
    });
    this.#signal = options.signal;
    const { record, logs } = options;
    this.#logs =
      logs &&
      import('../logs/run-logs.js').then(
        ({ RunLogs }) =>
          new RunLogs(
            this.engine,
            cluster.api,
            logs,
            () => this.elapsedMs,
            (pod) => this.podSecrets.learn([pod]),
          ),
      );
    const header = {
      context: cluster.context,
      namespace: spansNamespaces ? undefined : cluster.namespace,
      settings: this.engine.settings,
    };
    this.#recorder =
      record &&
      import('../recording/recorder.js').then(({ startRecording }) => startRecording(record, header, this.masker));
  }

  push(input: Input): void {
    this.#source.push(input);
  }

  /** Warns of each of these namespaces that is terminating. The report waits for the check. */
  checkNamespaces(names: readonly (string | undefined)[]): void {
    const warnings = terminatingWarnings(this.#cluster.api, names, this.#signal);
    this.#lateWarnings = warnings;
    void warnings.then((messages) => {
      for (const message of messages) this.push({ type: 'warning', message });
    });
  }

  /** Aborts once the engine has given its report. */
  get closed(): AbortSignal {
    return this.#source.closed;
  }

  /** Resolves once the pod's log may be shown. */
  learnPod(namespace: string, name: string): Promise<void> {
    return this.podSecrets.learn([podIn(this.engine.snapshot, namespace, name) ?? []].flat());
  }

  /** Follows more than the engine asks for. */
  want(owner: string, needs: readonly Need[]): void {
    this.#source.perform([{ type: 'follow', owner, needs }]);
  }

  get elapsedMs(): number {
    return this.#source.elapsedMs();
  }

  /** What is left of the deadline. */
  get remainingMs(): number {
    return Math.max(0, this.engine.deadline - this.elapsedMs);
  }

  /** The time that a person takes to answer does not count against the deadline. */
  paused<T>(answer: Promise<T>): Promise<T> {
    return answer.finally(this.#source.pause());
  }

  /** The whole run, masked. The last event is the report. */
  async *events(afterStep?: () => void): AsyncGenerator<RunEvent, void> {
    const events = this.untilVerdicts(afterStep);
    try {
      let next = await events.next();
      for (; !next.done; next = await events.next()) yield this.masker.outgoing(next.value);
      yield this.masker.outgoing(await this.finish(next.value));
    } finally {
      await events.return(undefined as never);
    }
  }

  /** Yields the events and returns the engine's report, all unmasked. Pass the final report to `finish`. */
  async *untilVerdicts(afterStep?: () => void): AsyncGenerator<RunEvent, Report> {
    const stopListening = [
      onAbort(this.#signal, () => this.push({ type: 'stop', outcome: 'interrupted' })),
      warnOfThrottling(this.#cluster, (message) => this.push({ type: 'warning', message })),
    ];
    try {
      const recorder = await this.#recorder;
      const source = recorder?.tap(this.#source, (tick) => this.#learnBeforeRecording(tick)) ?? this.#source;
      const judged = runEngine(this.engine, source, async (events) => {
        await this.#learnBeforeShowing(events);
        afterStep?.();
      });
      for await (const event of (await this.#logs)?.among(judged, this.#signal) ?? judged) {
        if (event.kind === 'Report') return yield* this.#withLateWarnings(errorIfUnreached(event, this.#cluster));
        yield event;
      }
      throw new Error('the run ended without a report');
    } finally {
      for (const stop of stopListening) stop();
      // If the caller has left between two lines of a log, the engine is still waiting for its next tick.
      this.push({ type: 'stop', outcome: 'interrupted' });
    }
  }

  async #learnBeforeShowing(events: readonly RunEvent[]): Promise<void> {
    const { snapshot } = this.engine;
    const reports = events.flatMap((event) =>
      event.kind === 'Status' ? event.object : event.kind === 'Report' ? event.objects : [],
    );
    const owners = reports.flatMap((report) => [report, ...report.causes.flatMap(({ member }) => member ?? [])]);
    for (const owner of owners) this.masker.learnNames(snapshot.get(keyOf(owner)));
    const mayQuote = ({ state, causes, ...ref }: ObjectReport): boolean =>
      causes.length > 0 || (state !== 'ready' && !isBuiltIn(ref));
    if (this.release && reports.some(mayQuote))
      await this.podSecrets.learnRelease(this.#cluster.namespace, this.release);
    // Another tool may change or delete a Secret before a pod has printed its value, so under `run` it is read early.
    const workloads = this.engine.settings.run ? owners.flatMap((owner) => snapshot.get(keyOf(owner)) ?? []) : [];
    await this.podSecrets.learn([...workloads, ...reports.flatMap((report) => podsQuotedIn(report, snapshot))]);
  }

  #learnBeforeRecording({ inputs }: Tick): Promise<void> {
    const { snapshot, targetTable } = this.engine;
    const objects = inputs.flatMap((input) =>
      'objects' in input ? input.objects : 'feed' in input ? input.object : [],
    );
    // The members of a Kustomization are not among the targets.
    const workloads = (): readonly KubeObject[] => [
      ...[...targetTable.entries.keys()].flatMap((key) => snapshot.get(key) ?? []),
      ...WORKLOAD_KINDS.flatMap((kind) => snapshot.under(topic.kind(kind))),
    ];
    return this.podSecrets.learn(podsQuotedBy(objects, snapshot, workloads));
  }

  async *#withLateWarnings(report: Report): AsyncGenerator<RunEvent, Report> {
    // A cluster that is not answering must not delay the report.
    if (report.unknownSince || !this.#cluster.api.wasReached()) return report;
    const { warnings = [], durationMs: elapsedMs } = report;
    const late = ((await this.#lateWarnings) ?? []).filter((message) => !warnings.includes(message));
    for (const message of late) yield { apiVersion: API_VERSION, kind: 'Warning', elapsedMs, message };
    return late.length > 0 ? { ...report, warnings: [...warnings, ...late] } : report;
  }

  /** Ends the recording, if there is one. */
  async finish(report: Report): Promise<Report> {
    (await this.#recorder)?.finish(report);
    return report;
  }
}

/** Turns "not ready" into an error if the cluster was never reached or read, since nothing is known of the objects. */
function errorIfUnreached(report: Report, { api, server }: Cluster): Report {
  const { outcome, unknownSince } = report;
  if (outcome !== 'timeout' && outcome !== 'pending') return report;
  if (api.wasReached() && !(outcome === 'pending' && unknownSince)) return report;
  const message = unknownSince
    ? `the state is unknown: reads from ${server} have failed since ${unknownSince}; -v shows how`
    : `cannot reach ${server}: no answer before the timeout`;
  return { ...report, outcome: 'error', error: { reason: 'Unreachable', message } };
}
