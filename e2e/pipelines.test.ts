import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { configMap, deployment, MISSING_IMAGE, secret } from './support/manifests.js';
import { test } from './support/test.js';

const read = (ns, name) => readFileSync(join(ns.folder, name), 'utf8');

describe.concurrent('in a pipeline', () => {
  test('a failed apply leaves a JUnit report, a summary and an annotation on its manifest', async ({ ns, expect }) => {
    ns.file('k8s/app.yaml', [configMap('settings'), deployment('web', { image: MISSING_IMAGE })]);
    const env = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: ns.file('step.md', 'from an earlier command\n') };
    const { code, stderr, report } = await ns.plugin(
      ['apply', '-f', 'k8s', '--grace=0', '--junit=junit.xml', '--summary=step.md', '-o', 'json'],
      { env },
    );
    expect([code, report?.outcome]).toEqual([1, 'failed']);
    expect(stderr).toMatch(/^::error file=k8s\/app.yaml,line=3,title=deployment\/web%3A ImageNotFound::.*not found/m);
    expect(read(ns, 'junit.xml')).toMatch(/tests="2" failures="1".*<failure type="ImageNotFound"/s);
    expect(read(ns, 'step.md')).toMatch(/^from an earlier command\n\n### ✖ Rollout failed.*Image not found/s);
  });

  test('a manifest that cannot be read is annotated and reported too', async ({ ns, expect }) => {
    ns.file('app.yaml', 'apiVersion: v1\nkind: ConfigMap\nmetadata: {}\n');
    const { code, stdout } = await ns.plugin(['apply', '-f', 'app.yaml', '--junit=junit.xml'], {
      env: { GITHUB_ACTIONS: 'true' },
    });
    expect([code, stdout]).toEqual([2, expect.stringMatching(/^::error file=app.yaml,line=3,/)]);
    expect(read(ns, 'junit.xml')).toMatch(/errors="1".*no metadata.name/s);
  });

  test("a diff's summary shows the change and hides Secret values", async ({ ns, expect }) => {
    const input = [configMap('settings', { colour: 'teal' }), secret('db', { password: 'secret-value' })];
    expect((await ns.plugin(['diff', '-f', '-', '--summary=diff.md'], { input })).code).toBe(1);
    expect(read(ns, 'diff.md')).toMatch(
      /### Diff of 2 objects: 2 to create.*```diff.*\+ {2}colour: teal.*password: \(hidden\)/s,
    );
    expect(read(ns, 'diff.md')).not.toContain(btoa('secret-value'));
  });

  test('a report that cannot be written stops an apply before it writes', async ({ ns, expect }) => {
    const { code } = await ns.plugin(['apply', '-f', '-', '--junit=no/such/folder'], {
      input: [configMap('settings')],
    });
    expect([code, await ns.find('configmap/settings')]).toEqual([2, undefined]);
  });
});

describe.concurrent('completion', () => {
  test.for([
    ['ap', ['apply', ':4']],
    ['depl', ['deployment/', ':6']],
    ['apply --force', ['--force-conflicts', ':4']],
    ['migrate --to=', ['server', 'client', ':4']],
    ['diff -f ', [':0']],
    ['cm/se', ['cm/settings', ':4']],
    ['why configmaps se', ['settings', ':4']],
    ['-n NAMESPACE', ['NAMESPACE', ':4']],
    ['--kubeconfig absent cm/', [':4']],
  ])('through kubectl, of "%s"', async ([line, expected], { ns, expect }) => {
    await ns.apply(configMap('settings'));
    const { stdout } = await ns.runKubectl([
      '__complete',
      'rollout-await',
      ...line.replace('NAMESPACE', ns.name).split(' '),
    ]);
    const words = stdout.replace(ns.name, 'NAMESPACE').trimEnd().split('\n');
    expect(words.map((each) => each.split('\t')[0])).toEqual(expected);
  });
});
