import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { apply, diff, exits } from './support/applying.js';
import { configMap, IMAGE, MISSING_IMAGE, NEXT_IMAGE, secret, statefulSet } from './support/manifests.js';
import { deploy, deployed, imageOf, web } from './support/releasing.js';
import { test } from './support/test.js';

/** Resolves to the first answer of `why` that shows this. */
const whyShows = (ns, pattern, flags: string[] = [], options = {}) =>
  ns.until(async () => {
    const { stdout } = await ns.plugin(['why', ...flags], options);
    return pattern.test(stdout) && stdout;
  });
const withoutSettings = async (ns) => ({
  kubeconfig: await ns.kubeconfigFor([
    { apiGroups: ['', 'apps'], resources: ['pods', 'events', 'deployments', 'replicasets'], verbs: ['get', 'list'] },
  ]),
});

describe.concurrent('a member of a release', () => {
  /** The release is then at revision 3, and the controller at 2. */
  const install = (ns) => deployed(ns, [web(IMAGE)], [web(IMAGE), configMap('a')], [web(NEXT_IMAGE), configMap('a')]);

  test("has the release's numbers everywhere, and its way back works", async ({ ns, expect }) => {
    await install(ns);
    const expected = /rollback shop --to-revision=3 .*Since revision 3 of release shop:/s;
    expect((await exits(1, deploy(ns, [web(MISSING_IMAGE), configMap('a')]))).stdout).toMatch(expected);
    for (const args of [['why'], ['why', 'deploy/web'], ['why', '--release=shop'], ['deploy/web', '--grace=1s']])
      expect((await ns.plugin(args)).stdout).toMatch(expected);
    expect((await ns.plugin(['why', 'deploy/web'], await withoutSettings(ns))).stdout).toMatch(/by release shop:\n/);

    const terminal = await ns.terminal('exec kubectl-rollout_await watch --allow-actions');
    await terminal.shows(/revision 4 · new.*revision 3 · old/s);
    terminal.type('a');
    await terminal.shows('Go back to the pod template of revision 3 of release shop');

    const { hint } = (await ns.plugin(['why', 'deploy/web', '-o=json'])).report.objects[0].causes[0];
    await exits(0, ns.plugin(hint.split(' ').slice(2)));
    expect(await imageOf(ns)).toBe(NEXT_IMAGE);
  });

  test('goes back from a change by hand without a rollback', async ({ ns, expect }) => {
    await install(ns);
    await ns.kubectl('set', 'image', 'deploy/web', `app=${MISSING_IMAGE}`);
    const text = await whyShows(ns, /go back.*by kubectl set. Since revision 3 of release shop:/s);
    await ns.kubectl(...(/rollout undo .*/.exec(text)?.[0].split(' ') ?? []));
    expect(await imageOf(ns)).toBe(NEXT_IMAGE);
  });

  test('that is healthy has no record read', async ({ ns, expect }) => {
    await install(ns);
    expect((await exits(0, ns.plugin(['deploy/web', '-v']))).stderr).not.toContain('/secrets');
  });
});

describe.concurrent('generated settings', () => {
  const set = (hash, mode, image) => [
    configMap(`cfg-${hash}`, { MODE: mode, DB_PASSWORD: `hunter-${mode}`, 'app.conf': `a=1\nlevel=${mode}\n` }),
    secret(`db-${hash}`, { pw: `sesame-${mode}`, user: 'the-same-user' }),
    web(image, {
      container: { envFrom: [{ configMapRef: { name: `cfg-${hash}` } }, { secretRef: { name: `db-${hash}` } }] },
    }),
  ];

  test('are reported by their keys, and no password is shown or recorded', async ({ ns, expect }) => {
    await exits(0, apply(ns, set('4dt2gg64d5', 'quiet', IMAGE)));
    const next = set('8c2g278btt', 'chatty', MISSING_IMAGE);
    const { objects } = (await diff(ns, next, '-o=json')).report;
    expect(objects.find(({ kind }) => kind === 'Secret').keys).toEqual([{ key: 'pw', change: 'changed' }]);
    expect(objects.at(-1).fields[0].path).toMatch(/envFrom\[0\].configMapRef.name$/);

    const { output } = await exits(1, apply(ns, next, '--grace=1s', '--summary=summary.md', '--record=run.jsonl'));
    for (const text of [output, (await ns.plugin(['why'])).stdout]) {
      expect(text).toMatch(/cfg-4dt2gg64d5 -> cfg-8c2g278btt.*MODE: quiet -> chatty.*\+ level=chatty.*pw: changed/s);
      expect(text).not.toMatch(/hunter|sesame|configMapRef|user:/);
    }
    expect((await ns.plugin(['why', '-o=json'])).stdout).not.toMatch(/hunter|sesame/);
    for (const file of ['summary.md', 'run.jsonl']) {
      const text = readFileSync(join(ns.folder, file), 'utf8');
      expect([text.includes('MODE'), /hunter|sesame|c2VzYW1l|quiet|chatty/.test(text)]).toEqual([true, false]);
    }
    expect((await ns.plugin(['why', 'deploy/web'], await withoutSettings(ns))).stdout).toMatch(
      /configmap\/cfg-4dt2gg64d5 -> cfg-8c2g278btt\n +secret\/db-4dt2gg64d5 -> db-8c2g278btt/,
    );
  });
});

describe.concurrent('a workload at zero says who scaled it, and when', () => {
  test.for([
    ['scale deploy/web --replicas=0', /by kubectl scale or an autoscaler at .* UTC/],
    ['patch deploy/web -p {"spec":{"replicas":0}}', /by kubectl patch at .* UTC/],
    ['scale sts/db --replicas=0', /by kubectl scale or an autoscaler; its last pod was deleted at .* UTC/],
  ] as const)('after kubectl %s', async ([line, expected], { ns }) => {
    await ns.rollOut(line.includes('sts/') ? statefulSet('db') : web());
    await ns.kubectl(...line.split(' '));
    await whyShows(ns, expected);
  });
});
