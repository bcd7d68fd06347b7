import type { Sample } from './measure.js';

export interface Result {
  readonly work: string;
  readonly samples: Readonly<Record<string, Sample>>;
  readonly goals: readonly Goal[];
}

export interface Goal {
  readonly what: string;
  readonly value: number;
  readonly unit: string;
  /** Absent for a figure that is only reported. */
  readonly atMost?: number;
}

function rounded(value: number): string {
  return value >= 100 ? String(Math.round(value)) : String(Number(value.toPrecision(value >= 1 ? 3 : 2)));
}

function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** Two Markdown tables: the goals, and the medians behind them. */
export function tablesOf(results: readonly Result[]): string {
  const goals = results.flatMap(({ work, goals }) =>
    goals.map(({ what, value, unit, atMost }, index) => [
      index === 0 ? work : '',
      what,
      rounded(value) + unit,
      atMost === undefined ? '' : `${atMost}${unit}: ${value <= atMost ? 'met' : '**missed**'}`,
    ]),
  );
  const samples = results.flatMap(({ work, samples }) =>
    Object.entries(samples).map(([name, { ms, cpuMs, requests, bytes, peakMiB }], index) => [
      index === 0 ? work : '',
      name,
      ...[ms / 1000, cpuMs / 1000, requests, bytes / 1024, peakMiB].map(rounded),
    ]),
  );
  return [
    table(['Work', 'Figure', 'Measured', 'Goal, at most'], goals),
    table(['Work', 'Program', 'Time, s', 'CPU, s', 'Requests', 'Received, KiB', 'Peak, MiB'], samples),
  ].join('\n\n');
}
