import { parseDuration } from '../../model/duration.js';
import { InputError } from '../../model/errors.js';
import { checkReason } from '../../model/reasons.js';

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
