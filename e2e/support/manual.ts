// Runs the commands of a task page, in the page's order, and holds them to the output that it shows.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect } from 'vitest';
import type { Namespace } from './namespace.js';

export const read = (path: string): string => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
export const SHOP = read('examples/shop/app.yaml');
export const NEXT_TAG = SHOP.replace('1.21.0', '1.22.0');
export const WRONG_TAG = SHOP.replace('1.21.0', '1.22-missing');

interface Step {
  readonly command: string;
  /** The lines of output that the page shows. */
  readonly shown: readonly string[];
}

/** The `run` of GitHub's steps and the `script` of GitLab's jobs. */
function scriptsIn(recipe: unknown): string[] {
  if (typeof recipe !== 'object' || recipe === null) return [];
  return Object.entries(recipe).flatMap(([key, value]) =>
    key === 'run' || key === 'script' ? [value].flat().join('\n') : scriptsIn(value),
  );
}

function stepsIn(page: string): Step[] {
  return [...page.matchAll(/^```(\w*)\n(.*?)^```$/gms)].flatMap(([, language, text = '']): Step[] => {
    if (language === 'sh') return [{ command: text, shown: [] }];
    if (language === 'yaml') return scriptsIn(load(text)).map((command) => ({ command, shown: [] }));
    if (language !== 'console') throw new Error(`A task page has a block that cannot be run:\n${text}`);
    const [, ...sessions] = text.split(/^\$ /m);
    return sessions.map((session) => {
      const [command = '', ...lines] = session.split('\n');
      return { command, shown: lines.filter((line) => line !== '' && line !== '…') };
    });
  });
}

/** Without what differs from run to run: dates, durations, pods' names and padding. */
const steady = (line: string): string =>
  line
    .replace(/\d{4}-\d\d-\d\d[T ][\d:]{8}/g, 'DATE')
    .replace(/\b(\d+m)?\d+(\.\d+)?s\b/g, 'DURATION')
    .replace(/\bweb-\w+-\w{5}\b/g, 'POD')
    .replace(/\s+/g, ' ')
    .trim();

/** Starts with the example in `k8s/`. The page's namespace, `shop`, stands for the test's, and `staging` for `NAME-staging`. */
export function follow(ns: Namespace, page: string, programs = ns.folder, variables: NodeJS.ProcessEnv = {}) {
  const steps = stepsIn(read(`docs/${page}`));
  ns.file('k8s/app.yaml', SHOP);
  return {
    /** Runs the page's next commands, one for each exit code. */
    async next(...codes: number[]): Promise<void> {
      for (const expected of codes) {
        const step = steps.shift();
        if (!step) throw new Error(`${page} has no more commands`);
        const command = step.command
          .replaceAll('-n shop', `-n ${ns.name}`)
          .replace(/-n (staging|production)/g, `-n ${ns.name}-$1`);
        const env = { PROGRAMS: programs, GITHUB_STEP_SUMMARY: join(ns.folder, 'summary.md'), PR: '7', ...variables };
        const { code, stdout } = await ns.shell(`set -e; exec 2>&1; PATH="$PROGRAMS:$PATH"\n${command}`, { env });
        const transcript = `$ ${command}\n${stdout}`;
        expect(code, transcript).toBe(expected);
        const lines = stdout.replaceAll(ns.name, 'shop').split('\n').map(steady);
        let from = 0;
        for (const line of step.shown.map(steady)) {
          const next = lines.indexOf(line, from) + 1;
          expect(next, `"${line}" is missing or out of order in\n${transcript}`).toBeGreaterThan(0);
          // Objects are written side by side, so the lines about writes come in any order.
          if (!line.startsWith('DURATION →')) from = next;
        }
      }
    },
    end: (): void => expect(steps, `commands of ${page} that were not run`).toEqual([]),
  };
}
