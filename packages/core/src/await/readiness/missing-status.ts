import type { Finding } from '../../model/finding.js';
import { describeHint } from '../../model/hint.js';
import { timeOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { oneLine } from '../../model/text.js';
import { type Context, type Hold, progressing, type Verdict } from './verdict.js';

/** How long a controller gets to write a first status. */
export const FIRST_STATUS_MS = 10_000;

/** Gives a controller time to write a status, and then passes the object as `unverified`. */
export function untilUnverified(
  { metadata }: KubeObject,
  { clock, judgesOnce }: Context,
  reason: string,
  message: string,
  { limitMs = FIRST_STATUS_MS, whileWorkloadsStart }: Partial<Pick<Hold, 'limitMs' | 'whileWorkloadsStart'>> = {},
): Verdict {
  const next: Verdict = {
    state: 'unverified',
    reason,
    message,
    warnings: ['its readiness could not be verified; --strict would keep waiting'],
  };
  const remainingMs = judgesOnce
    ? clock.msUntil(timeOf(metadata.creationTimestamp) + limitMs)
    : Number.POSITIVE_INFINITY;
  return progressing(reason, message, {
    hold: { id: `${metadata.generation}`, remainingMs, limitMs, whileWorkloadsStart, next },
  });
}

export function latestWarning(object: KubeObject, { evidence }: Context): string | undefined {
  const message = evidence.events(object).list.find(({ type }) => type === 'Warning')?.message;
  return message && oneLine(message);
}

export function slowFinding(object: KubeObject, reason: Finding['reason'], message: string): Finding {
  return { reason, severity: 'slow', message, hint: describeHint(object) };
}
