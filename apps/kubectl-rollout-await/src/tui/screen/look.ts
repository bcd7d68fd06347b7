import type { Theme } from '../theme.js';
import type { Clock } from './clock.js';

/** What every part of a frame is drawn with. */
export interface Look {
  readonly theme: Theme;
  readonly clock: Clock;
  /** Names in this namespace are shown without it. */
  readonly namespace: string | undefined;
  readonly isReplay: boolean;
}
