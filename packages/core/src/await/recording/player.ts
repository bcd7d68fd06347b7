import type { Input, Tick, TickSource } from '../engine/source.js';
import type { Recording, TickLine } from './format.js';
import type { Playback } from './playback.js';

/** Gives the engine a recording's ticks, at the pace that the viewer sets. */
export class Player implements TickSource, Playback {
  readonly durationMs: number;
  readonly #recording: Recording;
  readonly #signal: AbortSignal | undefined;
  readonly #ticks: AsyncGenerator<TickLine, void>;
  #played: TickLine | undefined;
  /** The next tick is read ahead, since the position must not pass it. */
  #upcoming: TickLine | undefined;
  #speed: number;
  #isPaused = false;
  #isStepping = false;
  /** The position in the recording at some real time, from which the present one follows. */
  #anchor = { positionMs: 0, at: performance.now() };
  #wake: (() => void) | undefined;

  constructor(recording: Recording, speed: number, signal: AbortSignal | undefined) {
    this.#recording = recording;
    this.#speed = speed;
    this.#signal = signal;
    this.durationMs = recording.durationMs;
    this.#ticks = recording.ticks();
    signal?.addEventListener('abort', () => this.#wake?.(), { once: true });
  }

  get positionMs(): number {
    const { positionMs, at } = this.#anchor;
    const played = this.#isPaused ? 0 : (performance.now() - at) * this.#speed;
    return Math.min(positionMs + played, this.#upcoming?.tick.elapsedMs ?? this.#played?.tick.elapsedMs ?? 0);
  }

  /** The server's time at the present position. */
  get now(): number {
    const { now = 0, elapsedMs = 0 } = (this.#played ?? this.#upcoming)?.tick ?? {};
    return now + this.positionMs - elapsedMs;
  }

  /** The line of the tick that the engine got last, or of the settings. */
  get line(): number {
    return this.#played?.line ?? 1;
  }

  get isPaused(): boolean {
    return this.#isPaused;
  }

  set isPaused(isPaused: boolean) {
    this.#moveTo(this.positionMs);
    this.#isPaused = isPaused;
  }

  get speed(): number {
    return this.#speed;
  }

  set speed(speed: number) {
    this.#moveTo(this.positionMs);
    this.#speed = speed;
  }

  step(): void {
    this.isPaused = true;
    this.#isStepping = true;
  }

  /** A step ends at the first tick that gave the viewer something new. */
  sawChange(): void {
    this.#isStepping = false;
  }

  async next(): Promise<Tick> {
    if (!this.#played) this.#upcoming ??= await this.#read();
    const tick = this.#upcoming?.tick;
    if (!tick) return this.#finalTick(...this.#finalInputs());
    // Yield to the event loop even when playing without delay, so that an interrupt is noticed.
    await new Promise(setImmediate);
    while (!this.#signal?.aborted && !this.#isStepping) {
      const waitMs = this.#speed === 0 ? 0 : (tick.elapsedMs - this.positionMs) / this.#speed;
      if (!this.#isPaused && waitMs <= 0) break;
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        if (!this.#isPaused) timer = setTimeout(resolve, waitMs);
      });
      clearTimeout(timer);
    }
    if (this.#signal?.aborted) return this.#finalTick({ type: 'stop', outcome: 'interrupted' });
    const following = await this.#read();
    this.#played = this.#upcoming;
    this.#upcoming = following;
    this.#moveTo(tick.elapsedMs);
    // It is the recording that was interrupted, and not this run.
    const inputs = tick.inputs.map(
      (input): Input =>
        input.type === 'stop' && input.outcome === 'interrupted' ? { type: 'stop', outcome: 'pending' } : input,
    );
    return { ...tick, inputs };
  }

  /** What the engine asks for is already in the recording, or cannot be had. */
  perform(): void {}

  close(): void {
    void this.#ticks.return();
  }

  async #read(): Promise<TickLine | undefined> {
    const { done, value } = await this.#ticks.next();
    return done ? undefined : value;
  }

  #moveTo(positionMs: number): void {
    this.#anchor = { positionMs, at: performance.now() };
    this.#wake?.();
  }

  #finalTick(...inputs: readonly Input[]): Tick {
    return { elapsedMs: Math.round(this.positionMs), now: this.now, inputs };
  }

  #finalInputs(): readonly Input[] {
    const { report, brokenAt } = this.#recording;
    const why = report
      ? `this version would have kept waiting; the recorded run ended here as "${report.outcome}"`
      : `the recording is cut short${brokenAt ? ` at line ${brokenAt}` : ''}, before the run's end`;
    return [
      { type: 'warning', message: why },
      { type: 'stop', outcome: 'pending' },
    ];
  }
}
