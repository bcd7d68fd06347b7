import { parseDuration } from '../../model/duration.js';
import { InputError } from '../../model/errors.js';
import { CAUSE_TITLES } from '../../model/reasons.js';
import { closest } from '../../model/suggest.js';

export interface GraceSetting {
  readonly graceMs?: number;
  readonly graceByReason?: Readonly<Record<string, number>>;
}

/** Reads `DURATION` and `REASON=DURATION`, separated by commas. Of two for the same thing, the later wins. */
export function parseGrace(text: string): GraceSetting {
  let setting: GraceSetting = {};
  for (const entry of text.split(',').map((each) => each.trim())) {
    const [, reason, duration = entry] = /^([^=]*?)\s*=\s*(.*)$/s.exec(entry) ?? [];
    const ms = parseDuration(duration);
    if (ms === undefined)
      throw new InputError(`"${entry}" must be a duration with a unit, such as 90s or 5m, or REASON=DURATION`);
    if (reason !== undefined) checkReason(reason);
    setting = {
      ...setting,
      ...(reason ? { graceByReason: { ...setting.graceByReason, [reason]: ms } } : { graceMs: ms }),
    };
  }
  return setting;
}

export function checkReason(reason: string): void {
  if (Object.hasOwn(CAUSE_TITLES, reason)) return;
  const meant = closest(reason, Object.keys(CAUSE_TITLES));
  const remedy = meant
    ? `Did you mean ${meant}?`
    : 'Use one as -o json gives it, such as CrashLoop or ReadinessProbeFailed.';
  throw new InputError(`"${reason}" is not the reason code of a cause. ${remedy}`);
}
