/** The controls of a recording that is being played. */
export interface Playback {
  readonly durationMs: number;
  readonly positionMs: number;
  isPaused: boolean;
  /** How many times faster than real time to play; 0 plays without delay. */
  speed: number;
  /** Pauses, and plays up to the next change. */
  step(): void;
}
