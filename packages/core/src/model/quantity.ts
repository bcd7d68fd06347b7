import type { Json } from './json.js';

/** The amount that `500m` or `1Gi` stands for; NaN for anything else. */
export function quantityOf(value: Json | undefined): number {
  const [, digits, suffix = ''] = /^([+-]?[\d.]+(?:[eE][+-]?\d+)?)([KMGTPE]i|[numkMGTPE])?$/.exec(String(value)) ?? [];
  const scale =
    suffix.length === 2
      ? 1024 ** ('KMGTPE'.indexOf(suffix.charAt(0)) + 1)
      : 1000 ** ('num kMGTPE'.indexOf(suffix || ' ') - 3);
  return Number((Number(digits) * scale).toPrecision(12));
}
