// Runs the commands of the manual's task pages, in each page's order, and holds them to the output that it shows.
import { chmodSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ensureHelm } from '@rollout-await/testbed';
import { load } from 'js-yaml';
import { describe, expect, vi } from 'vitest';
import type { Namespace } from './support/namespace.js';
import { test } from './support/test.js';

vi.setConfig({ maxConcurrency: 6 });

const read = (path: string): string => readFileSync(new URL(`../${path}`, import.meta.url), 'utf8');
const SHOP = read('examples/shop/app.yaml');
const NEXT_TAG = SHOP.replace('1.21.0', '1.22.0');
const WRONG_TAG = SHOP.replace('1.21.0', '1.22-missing');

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

/** Starts with the example in `k8s/`. The page's namespace, `shop`, stands for the test's. */
function follow(ns: Namespace, page: string, programs = ns.folder) {
  const steps = stepsIn(read(`docs/${page}`));
  ns.file('k8s/app.yaml', SHOP);
  return {
    /** Runs the page's next commands, one for each exit code. */
    async next(...codes: number[]): Promise<void> {
      for (const expected of codes) {
        const step = steps.shift();
        if (!step) throw new Error(`${page} has no more commands`);
        const command = step.command.replaceAll('-n shop', `-n ${ns.name}`);
        const env = { PROGRAMS: programs, GITHUB_STEP_SUMMARY: join(ns.folder, 'summary.md'), PR: '7' };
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

async function release(ns: Namespace, manifests: string, ...flags: string[]): Promise<number> {
  ns.file('k8s/app.yaml', manifests);
  return (await ns.plugin(['apply', '-f', 'k8s/', '--release=shop', ...flags])).code;
}

const written = (ns: Namespace, name: string): string => readFileSync(join(ns.folder, name), 'utf8');

// Only the testbed's node can pull the example's images.
describe.skipIf(process.env.E2E_KUBECONFIG).concurrent('the task page', () => {
  test('deploy from CI', async ({ ns }) => {
    const page = follow(ns, 'deploy-from-ci.md');
    await page.next(0);
    ns.file('k8s/app.yaml', WRONG_TAG);
    await page.next(1, 1);
    ns.file('k8s/app.yaml', SHOP);
    await page.next(0, 0);
    page.end();
    expect(written(ns, 'summary.md')).toContain('deployment/web');
    expect(written(ns, 'rollout.xml')).toContain('<testcase');
  });

  test('preview a pull request', async ({ ns }) => {
    const page = follow(ns, 'preview-a-pull-request.md');
    chmodSync(ns.file('gh', '#!/bin/sh\ncp "$5" "comment-on-$3.md"\n'), 0o700);
    expect(await release(ns, SHOP)).toBe(0);
    ns.file('k8s/app.yaml', NEXT_TAG);
    await page.next(1, 0);
    expect(written(ns, 'comment-on-7.md')).toContain('web:1.22.0');
    ns.file('k8s/app.yaml', NEXT_TAG.replace('configMapRef', 'secretRef'));
    await page.next(2);
    page.end();
  });

  test('find out why', async ({ ns }) => {
    const page = follow(ns, 'find-out-why.md');
    await ns.kubectl('apply', '-f', 'k8s/');
    await ns.untilRolledOut('deployment/web');
    await ns.kubectl('set', 'image', 'deploy/web', 'app=registry.example.com/shop/web:1.22-missing');
    // This ends as soon as the pull has failed.
    expect((await ns.plugin(['deploy/web', '--grace=0'])).code).toBe(1);
    await page.next(3, 0, 3);
    page.end();
  });

  test('go back', async ({ ns }) => {
    const page = follow(ns, 'go-back.md');
    expect([await release(ns, SHOP), await release(ns, WRONG_TAG, '--grace=0')]).toEqual([0, 1]);
    await page.next(0, 0, 1);
    page.end();
  });

  test('move from kubectl or Helm', async ({ ns }) => {
    const helm = await ensureHelm();
    const page = follow(ns, 'move-from-kubectl-or-helm.md', dirname(helm));
    await ns.kubectl('apply', '-f', 'k8s/');
    await page.next(0, 0, 0, 0);

    await ns.kubectl('delete', '-f', 'k8s/', '--wait=false');
    ns.file('chart/Chart.yaml', 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
    ns.file('chart/templates/app.yaml', SHOP);
    expect(await ns.shell('"$HELM" install shop ./chart', { env: { HELM: helm } })).toMatchObject({ code: 0 });
    await page.next(0, 0, 0, 1, 0, 0);
    page.end();
    expect(await ns.list('secret', 'owner=helm')).toEqual([]);
  });
});
