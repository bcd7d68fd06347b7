/** The controls of a recording that is being played. */
export interface Playback {
  readonly durationMs: number;
  readonly positionMs: number;
  isPaused: boolean;
  /** How many times faster than life; 0 is without delay. */
  speed: number;
  /** Pauses, and plays up to the next change. */
  step(): void;
}
