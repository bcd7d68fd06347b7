import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { apply, diff, exits, idle } from './support/applying.js';
import { configMap } from './support/manifests.js';
import { test } from './support/test.js';

describe.concurrent("kubectl's flag", () => {
  test('--as-user-extra sends each value of a key', async ({ ns, expect }) => {
    const proxy = await ns.faultProxy();
    await ns.plugin(['cm/settings', '--as=someone', '--as-user-extra=team=a=1', '--as-user-extra', 'team=b'], proxy);
    expect(proxy.requests[0].headers['impersonate-extra-team']).toMatch(/^a=1, ?b$/);
    const { code, stderr } = await ns.plugin(['cm/settings', '--as=someone', '--as-user-extra=team']);
    expect([code, stderr]).toEqual([2, expect.stringContaining('must be KEY=VALUE')]);
  });

  test('--disable-compression asks for none', async ({ ns, expect }) => {
    const asksForGzip = async (...flags: string[]): Promise<boolean> => {
      const proxy = await ns.faultProxy();
      await ns.plugin(['diff', '-f', '-', ...flags], { kubeconfig: proxy.kubeconfig, input: [configMap('settings')] });
      return proxy.requests.some(({ headers }) => headers['accept-encoding'] === 'gzip');
    };
    expect([await asksForGzip(), await asksForGzip('--disable-compression')]).toEqual([true, false]);
  });

  test('--cache-dir comes before KUBECACHEDIR', async ({ ns, expect }) => {
    await ns.plugin(['widgets/one', '--cache-dir=named'], { env: { KUBECACHEDIR: 'ambient' } });
    expect(readdirSync(join(ns.folder, 'named/kubectl-rollout-await/discovery'))).not.toEqual([]);
    expect(readdirSync(ns.folder)).not.toContain('ambient');
  });

  test('--warnings-as-errors fails a run that the server warned, once it has ended', async ({ ns, expect }) => {
    const set = [idle('web', { pod: { nodeSelector: { 'beta.kubernetes.io/os': 'linux' } } })];
    await exits(1, diff(ns, set, '--warnings-as-errors'));
    await exits(2, apply(ns, set, '--warnings-as-errors', '--dry-run=server'));
    const { stderr } = await exits(2, apply(ns, set, '--warnings-as-errors'));
    expect(stderr).toMatch(/the server says: .*deprecated.*the server gave 1 warning/s);
    expect(await ns.find('deployment/web')).toBeDefined();
    await exits(0, apply(ns, [configMap('settings')], '--warnings-as-errors'));
  });
});
