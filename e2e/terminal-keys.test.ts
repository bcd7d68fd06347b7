import { describe } from 'vitest';
import { apply, diff, exits } from './support/applying.js';
import {
  configMap,
  deployment,
  IMAGE,
  job,
  MISSING_IMAGE,
  NEXT_IMAGE,
  readyAfter,
  SERVE,
  script,
  secret,
  statefulSet,
} from './support/manifests.js';
import { KEYS } from './support/terminal.js';
import { test } from './support/test.js';

const PROBED = { container: readyAfter() };
const imageOf = async (ns, ref) => (await ns.get(ref)).spec.template.spec.containers[0].image;

describe.concurrent.for([
  [80, 24],
  [160, 50],
])('watch at %i by %i', ([columns, rows]) => {
  async function watch(ns, flags = '') {
    const terminal = await ns.terminal(`read -r _; exec kubectl-rollout_await watch ${flags}`);
    terminal.resize(columns, rows);
    terminal.type(KEYS.enter);
    return terminal;
  }

  test('searches the log and the events, shows YAML, and copies the hint', async ({ ns, expect }) => {
    const lines = Array.from({ length: 150 }, (_, index) => `echo ${index % 70 === 3 ? 'refused' : 'fine'}-${index}`);
    const container = { ...readyAfter(), ...script([...lines, SERVE].join('; ')) };
    await ns.rollOut(deployment('web', { container }));
    const terminal = await watch(ns);
    await terminal.shows('✔ 1 ready');
    terminal.type('3');
    await terminal.shows('fine-149');
    terminal.type(`/REFUSED${KEYS.enter}`);
    await terminal.shows(/›web-\S+ refused-143[\s\S]*match 3\/3/);
    terminal.type('NN');
    expect(await terminal.shows(/›web-\S+ refused-3\s[\s\S]*match 1\/3/)).toContain('deploy/web');
    terminal.type(`/refused-.3$${KEYS.enter}f`);
    await terminal.shows(/›web-\S+ refused-73[\s\S]*f all lines.*match 1\/1/);
    expect(terminal.text()).not.toContain('fine-');
    terminal.type('y');
    await terminal.shows('kind: Deployment');

    await ns.apply(deployment('web', { container, image: MISSING_IMAGE }));
    terminal.type('2');
    await terminal.shows('Failed');
    terminal.type(`/scaled up${KEYS.enter}`);
    await terminal.shows(/› +Scaled up/);
    terminal.type('1');
    expect(await terminal.shows(/Image not found · for \d+s/)).not.toContain('fails in');
    terminal.type('C');
    await terminal.shows('Copied');
    expect(terminal.raw).toContain(`\x1b]52;c;${btoa(`kubectl rollout undo deployment/web -n ${ns.name}`)}\x07`);
    terminal.type('a');
    await terminal.shows('--allow-actions');
    expect(await imageOf(ns, 'deployment/web')).toBe(MISSING_IMAGE);
  });

  test("follows the logs of all of a workload's pods, and hides a Secret's value in them", async ({ ns, expect }) => {
    await ns.apply(secret('db', { password: 'hunter2-hunter2' }));
    const env = [{ name: 'DB', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }];
    const container = { ...readyAfter(), ...script(`echo "login with $(DB)"; ${SERVE}`), env };
    await ns.rollOut(deployment('web', { container, replicas: 2 }));
    const terminal = await watch(ns);
    await terminal.shows('✔ 1 ready');
    terminal.type('3');
    await terminal.shows(/2 pods +following([\s\S]*web-\S+ +login with \(hidden\)){2}/);
    await ns.kubectl('scale', 'deployment/web', '--replicas=3');
    const text = await terminal.shows(/3 pods +following([\s\S]*?web-\S+ +login with \(hidden\)){3}/);
    expect(new Set(text.match(/web-\S+(?= +login)/g)).size).toBe(3);
    expect(terminal.raw).not.toContain('hunter2');
  });

  test("shows a release's revisions, and numbers its healthy members by them", async ({ ns }) => {
    const name = 'payments-reconciliation';
    const release = (image, colour) => [deployment(name, { ...PROBED, image }), configMap('settings', { colour })];
    await exits(0, apply(ns, release(IMAGE, 'red'), '--release=shop'));
    const terminal = await watch(ns, '--release=shop');
    await terminal.shows(/release shop +✔ revision 1 ready[\s\S]*revision 1 · new/);
    await exits(0, apply(ns, release(IMAGE, 'blue'), '--release=shop'));
    await exits(0, apply(ns, release(NEXT_IMAGE, 'blue'), '--release=shop'));
    await terminal.shows(
      new RegExp(`✔ revision 3 ready \\w+ +✔ 2 ready \\w+ +✔ 1 ready[\\s\\S]*deploy/${name} .*\\n.*revision 3 · new`),
    );
  });

  test('keeps a crash loop on top when a Job starts, and offers no restart for it', async ({ ns, expect }) => {
    await ns.apply([
      deployment('web', { container: { ...readyAfter(), ...script('exit 1') } }),
      job('import', { container: script('exit 1'), backoffLimit: 0 }),
    ]);
    const terminal = await watch(ns, '--allow-actions --grace=1s');
    await terminal.shows(/✖ deploy\/web +Crash loop[\s\S]*✖ job\/import/);
    await ns.apply(job('backup', { container: script('sleep 600') }));
    expect(await terminal.shows('job/backup')).toMatch(/NAME.*\n.*deploy\/web/);
    terminal.type('ga');
    await terminal.shows('No restart, rollback or pod deletion would help');
  });

  test("hides a Secret's values in YAML, and switches namespace", async ({ ns, expect }) => {
    await ns.apply(secret('db', { password: 'hunter2' }));
    const terminal = await watch(ns, 'secret/db');
    await terminal.shows('✔ 1 ready');
    terminal.type('5');
    await terminal.shows('password: (hidden)');
    expect(terminal.raw).not.toMatch(new RegExp(`hunter2|${btoa('hunter2')}`));
    await ns.rollOut(deployment('web', PROBED));
    terminal.type(`:kube-public${KEYS.enter}`);
    await terminal.shows(/· kube-public[\s\S]*No workloads yet/);
    terminal.type(`:${ns.name}${KEYS.enter}`);
    await terminal.shows('deploy/web');
  });

  test('hides a password in the template, in every pane', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', PROBED));
    const env = [{ name: 'DB_PASSWORD', value: 'hunter2' }];
    await ns.apply(deployment('web', { container: { ...PROBED.container, env }, image: MISSING_IMAGE }));
    const terminal = await watch(ns);
    await terminal.shows('Image not found');
    terminal.type('4');
    await terminal.shows(/\+ +value: \(hidden\)/);
    terminal.type('5');
    await terminal.shows('kind: Deployment');
    terminal.type(`/PASSWORD${KEYS.enter}`);
    await terminal.shows(/- name: DB_PASSWORD\s[^+]*value: \(hidden\)/);
    expect(terminal.raw).not.toContain('hunter2');
  });

  test('goes back, restarts, and leaves the next apply free of conflicts', async ({ ns, expect }) => {
    const web = (image) => [deployment('web', { ...PROBED, image })];
    await exits(0, apply(ns, web(IMAGE)));
    await exits(0, apply(ns, web(MISSING_IMAGE), '--wait=false'));
    const terminal = await watch(ns, '--allow-actions');
    await terminal.shows('Image not found');
    terminal.type('a');
    await terminal.shows(
      new RegExp(
        `Go back to revision 1: deployment/web\\s+In context \\S+ namespace ${ns.name}[\\s\\S]*- ${MISSING_IMAGE}\\s+\\+ ${IMAGE}`,
      ),
    );
    terminal.type('y');
    await terminal.shows(/✔ 1 ready[\s\S]*Done/);
    expect(await imageOf(ns, 'deployment/web')).toBe(IMAGE);

    terminal.type('a');
    await terminal.shows(/Restart: deployment\/web[\s\S]*restartedAt/);
    terminal.type('y');
    await terminal.shows('Done. Restart');
    await exits(0, apply(ns, web(NEXT_IMAGE)));
    await exits(0, diff(ns, web(NEXT_IMAGE)));
  });

  test('acts only on the revision that was shown', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', PROBED));
    await ns.apply(deployment('web', { ...PROBED, image: MISSING_IMAGE }));
    const terminal = await watch(ns, '--allow-actions');
    await terminal.shows('Image not found');
    terminal.type('a');
    await terminal.shows('Do this?');
    await ns.apply(deployment('web', { ...PROBED, image: NEXT_IMAGE }));
    terminal.type('y');
    await terminal.shows('has changed since it was shown');
    expect(await imageOf(ns, 'deployment/web')).toBe(NEXT_IMAGE);
  });

  test('takes a StatefulSet back, and then deletes the pod that blocks it', async ({ ns }) => {
    const db = (image) => [statefulSet('db', { ...PROBED, image })];
    await exits(0, apply(ns, db(IMAGE)));
    await exits(0, apply(ns, db(MISSING_IMAGE), '--wait=false'));
    const terminal = await watch(ns, '--allow-actions');
    for (const [cause, step] of [
      [/sts\/db +Image not found/, 'Go back to revision 1'],
      [/runs an older revision/, 'Delete the pod: pod/db-0'],
    ]) {
      await terminal.shows(cause);
      terminal.type('a');
      await terminal.shows(step);
      terminal.type('y');
    }
    await terminal.shows('✔ 1 ready');
    await exits(0, apply(ns, db(NEXT_IMAGE)));
  });
});

test.concurrent('a namespace that may not be read leads back', async ({ ns }) => {
  await ns.rollOut(deployment('web', PROBED));
  const kubeconfig = await ns.kubeconfigFor([
    { apiGroups: ['apps', '', '*'], resources: ['deployments', '*'], verbs: ['list', 'watch'] },
  ]);
  const terminal = await ns.terminal('kubectl-rollout_await watch', { kubeconfig });
  await terminal.shows('✔ 1 ready');
  terminal.type(`:kube-public${KEYS.enter}`);
  await terminal.shows(/forbidden[\s\S]*deploy\/web/);
});
