import type { RunEvent } from '@rollout-await/core';

/** One way to show the event stream. */
export interface View {
  show(event: RunEvent): void;
  close?(): void;
}
