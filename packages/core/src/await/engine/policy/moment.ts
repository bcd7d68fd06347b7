/** The time, and the state of the run, at which a target is stepped. */
export interface Moment {
  readonly elapsedMs: number;
  /** The elapsed time without outages. Grace and holds run by it. */
  readonly activeMs: number;
  /** The server's time. */
  readonly now: number;
  readonly isOnline: boolean;
  /** Another awaited object is starting and healthy so far: it may be what a crashing one needs. */
  readonly othersAreStarting: boolean;
  readonly workloadsAreStarting: boolean;
  /** Events or logs are on their way. */
  readonly lacksDetail: boolean;
  /** How long the assessment holds if nothing changes: some causes are a matter of age. */
  readonly steadyMs: number;
}
