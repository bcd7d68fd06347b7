import { chmodSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ensureHelm } from '@rollout-await/testbed';
import { dump } from 'js-yaml';
import { describe, expect, vi } from 'vitest';
import { manifest } from './support/manifests.js';
import { follow, NEXT_TAG, SHOP, WRONG_TAG } from './support/manual.js';
import type { Namespace } from './support/namespace.js';
import { hook } from './support/releasing.js';
import { test } from './support/test.js';

vi.setConfig({ maxConcurrency: 6 });

async function release(ns: Namespace, manifests: string, ...flags: string[]): Promise<number> {
  ns.file('k8s/app.yaml', manifests);
  return (await ns.plugin(['apply', '-f', 'k8s/', '--release=shop', ...flags])).code;
}

function writeShopChart(ns: Namespace, manifests = SHOP): void {
  ns.file('chart/Chart.yaml', 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
  ns.file('chart/templates/app.yaml', manifests.replace('1.21.0', '{{ .Values.tag }}'));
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
    await page.next(0, 0, 0);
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
    await page.next(0, 0, 0);

    await ns.kubectl('delete', '-f', 'k8s/', '--wait=false');
    writeShopChart(ns);
    const runHelm = async (words) =>
      expect(await ns.shell(`"$HELM" ${words}`, { env: { HELM: helm } })).toMatchObject({ code: 0 });
    await runHelm('install shop ./chart --set tag=1.21.0');
    await page.next(0, 0);
    expect(await ns.list('secret', 'owner=helm')).toEqual([]);
    await page.next(0);
    const { template } = (await ns.get('deployment/web')).spec;
    await page.next(0);
    page.end();
    expect((await ns.get('deployment/web')).spec.template).toEqual(template);

    // Helm is the owner again: it can change a field and drop another.
    writeShopChart(ns, SHOP.replace('GREETING', 'WELCOME'));
    await runHelm('upgrade shop ./chart --set tag=1.21.0');
    const { data, metadata } = await ns.get('configmap/web-settings');
    expect([data, metadata.labels]).toEqual([{ WELCOME: 'hello' }, { 'app.kubernetes.io/managed-by': 'Helm' }]);
  });

  test('staging and production', async ({ ns }) => {
    const programs = dirname(await ensureHelm());
    const page = follow(ns, 'staging-and-production.md', programs);
    writeShopChart(ns);
    ns.file('chart/templates/test.yaml', dump(hook('smoke', 'test')));
    for (const name of ['staging', 'production']) {
      await ns.apply(manifest('v1', 'Namespace', `${ns.name}-${name}`));
      ns.file(`${name}.yaml`, 'tag: 1.21.0\n');
    }
    const earlier = `apply --chart=chart --release=shop -n ${ns.name}-production --values=production.yaml`;
    const env = { PROGRAMS: programs };
    expect(await ns.shell(`PATH="$PROGRAMS:$PATH" kubectl rollout-await ${earlier}`, { env })).toMatchObject({
      code: 0,
    });
    await page.next(0, 1, 0);
    page.end();
  });
});
