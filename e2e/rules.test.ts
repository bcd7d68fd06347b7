import { describe } from 'vitest';
import { configMap, deployment, job, MISSING_IMAGE, script } from './support/manifests.js';
import { test } from './support/test.js';
import { HELD, startWait, verdictOf, wait } from './support/waiting.js';
import { defineWidgets } from './support/widgets.js';

describe.concurrent('--for', () => {
  test('agrees with kubectl wait', async ({ ns, expect }) => {
    await ns.rollOut([deployment('web', { replicas: 0 }), configMap('settings', { 'a.b': 'on' })]);
    for (const [target, condition, isMet] of [
      ['deploy/web', 'condition=available', true],
      ['deploy/web', 'condition=Available=False', false],
      ['deploy/web', 'jsonpath={.status.conditions[?(@.type=="Available")].status}=True', true],
      ['cm/settings', 'jsonpath={.data.a\\.b}=on', true],
      ['cm/absent', 'delete', true],
    ]) {
      const args = [target, `--for=${condition}`];
      const results = await Promise.all([ns.runKubectl(['wait', ...args, '--timeout=0']), ns.plugin(['why', ...args])]);
      expect(
        results.map(({ code }) => code),
        condition,
      ).toEqual(isMet ? [0, 0] : [1, 3]);
    }
  });

  test('create and delete follow an object through its life', async ({ ns, expect }) => {
    const creation = startWait(ns, 'cm/late --for=create');
    await creation.untilOutput('does not exist yet');
    await ns.apply({ ...configMap('late'), metadata: { name: 'late', finalizers: ['example.com/hold'] } });
    expect(verdictOf(await creation.result)).toBe('0 Exists');

    await ns.delete('configmap/late');
    const deletion = startWait(ns, 'cm/late --for=delete');
    await deletion.untilOutput('example.com/hold');
    await ns.patch('configmap/late', { metadata: { finalizers: null } });
    expect(verdictOf(await deletion.result)).toBe('0 Gone');
  });

  test('a condition that is not met gets our diagnosis', async ({ ns, expect }) => {
    await ns.apply(deployment('web', { image: MISSING_IMAGE }));
    expect(await wait(ns, 'deploy/web --for=condition=Available --grace=1s')).toBe('1 ImageNotFound');
  });

  test('a failure can be what is waited for', async ({ ns, expect }) => {
    await ns.apply(job('doomed', { backoffLimit: 0, container: script('exit 1') }));
    expect(await wait(ns, 'job/doomed --for=condition=Failed')).toBe('0 ConditionMet');
  });
});

describe.concurrent('expressions and annotations', () => {
  test("a rule file in Flux's form waits for its condition, and then decides", async ({ ns, expect }) => {
    const widgets = await defineWidgets(ns);
    await ns.apply([widgets.manifest('good'), widgets.manifest('bad')]);
    const report = (name, type, status) => widgets.report(name, { conditions: [{ type, status }] });
    await Promise.all([report('good', 'Seen', 'True'), report('bad', 'Seen', 'True')]);
    const sealed = (status) => `status.conditions.filter(e, e.type == 'Sealed').all(e, e.status == '${status}')`;
    const rule = { apiVersion: `${ns.group}/v1`, kind: 'Widget', failed: sealed('False'), current: sealed('True') };
    ns.file('rules.yaml', [{ healthCheckExprs: [rule] }]);

    const run = startWait(ns, `${widgets.ref('good')} ${widgets.ref('bad')} --rules rules.yaml --keep-going`);
    await run.untilOutput('waiting for status.conditions');
    await Promise.all([report('good', 'Sealed', 'True'), report('bad', 'Sealed', 'False')]);
    expect(verdictOf(await run.result)).toBe('1 ConditionMet FailedWhen');
  });

  test('annotations are read from the live objects', async ({ ns, expect }) => {
    const held = (name, annotations) => deployment(name, { ...HELD, metadata: { annotations } });
    await ns.apply([
      held('skipped', { 'pulumi.com/skipAwait': 'true' }),
      held('ruled', { 'rollout-await/ready-when': 'status.replicas * 2 == spec.replicas + 1' }),
    ]);
    expect(await wait(ns, 'deploy skipped ruled')).toBe('0 Skipped ConditionMet');
    await ns.apply(held('hasty', { 'rollout-await/timeout': '1s' }));
    expect(await wait(ns, 'deploy/hasty')).toMatch(/^3 /);
  });

  test.for([
    ['is not valid CEL', ['--ready-when=status.up =='], {}],
    ['is not a JSONPath', ['--for=jsonpath={.status[}'], {}],
    ['rules.yaml:2', ['--rules=rules.yaml'], {}],
    ['configmap/second: the annotation rollout-await/timeout', [], { 'rollout-await/timeout': 'soon' }],
    ['configmap/second: the annotation rollout-await/failed-when', [], { 'rollout-await/failed-when': '(' }],
  ])('nothing is applied after "%s"', async ([message, flags, annotations], { ns, expect }) => {
    ns.file('rules.yaml', '- apiVersion: v1\n  current: "1 +"\n');
    const input = [configMap('first'), { ...configMap('second'), metadata: { name: 'second', annotations } }];
    const { code, stderr } = await ns.plugin(['apply', '-f', '-', ...flags], { input });
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(await ns.find('configmap/first')).toBeUndefined();
  });
});
