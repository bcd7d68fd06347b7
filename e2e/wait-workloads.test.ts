import { describe } from 'vitest';
import {
  crashesAtFirst,
  daemonSet,
  deployment,
  IMAGE,
  job,
  MISSING_IMAGE,
  NEXT_IMAGE,
  pod,
  readyAfter,
  replicaSet,
  script,
  statefulSet,
} from './support/manifests.js';
import { test } from './support/test.js';
import { HELD, IS_HELD, PROBED, release, startWait, verdictOf, wait } from './support/waiting.js';

const NEXT = { ...PROBED, image: NEXT_IMAGE };

describe.concurrent('a wait', () => {
  test.for([
    ['rs/web', replicaSet('web', HELD), 1, '0 Ready'],
    ['po/web', pod('web', HELD), 1, '0 Ready'],
    ['sts/web', statefulSet('web', { ...HELD, replicas: 2, ordinals: { start: 3 } }), 2, '0 Ready'],
    ['job/web', job('web', { pod: HELD.pod, completions: 2, completionMode: 'Indexed' }), 2, '0 Complete'],
    ['jobs/web', job('web', { pod: HELD.pod, ttlSecondsAfterFinished: 0 }), 1, '0 Complete'],
    [
      'job web',
      job('web', { pod: HELD.pod, container: script('exit 1'), backoffLimit: 0, ttlSecondsAfterFinished: 0 }),
      1,
      '1 JobFailed',
    ],
  ])('follows %s to its end', async ([target, object, pods, verdict], { ns, expect }) => {
    await ns.apply(object);
    const run = startWait(ns, target);
    await run.untilOutput(IS_HELD);
    await release(ns, pods);
    expect(verdictOf(await run.result)).toBe(verdict);
  });

  test.for([
    ['Recreate', { ...NEXT, strategy: { type: 'Recreate' } }, 1],
    ['minReadySeconds', { ...NEXT, minReadySeconds: 2 }, 1],
    ['a scale-only change', { ...PROBED, replicas: 2 }, 2],
    ['zero replicas', { ...PROBED, replicas: 0 }, 0],
  ])('ends when a Deployment is done with %s', async ([, change, pods], { ns, expect }) => {
    await ns.rollOut(deployment('web', { ...PROBED, strategy: change.strategy }));
    await ns.apply(deployment('web', change));
    expect(await wait(ns, 'deploy/web')).toBe('0 Ready');
    const { observedGeneration, replicas = 0, availableReplicas = 0 } = (await ns.get('deployment/web')).status;
    expect([observedGeneration, replicas, availableReplicas]).toEqual([2, pods, pods]);
  });

  test('fails at the progress deadline, and passes the rollback that follows', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', PROBED));
    await ns.apply(deployment('web', { ...HELD, image: MISSING_IMAGE }));
    const run = startWait(ns, 'deploy/web --grace=1h');
    await run.untilOutput(IS_HELD);
    await ns.patch('deployment/web', { spec: { progressDeadlineSeconds: 1 } });
    expect(verdictOf(await run.result)).toBe('1 ProgressDeadlineExceeded');
    await ns.apply(deployment('web', { ...PROBED, progressDeadlineSeconds: 600 }));
    expect(await wait(ns, 'deploy/web --revision=3')).toBe('0 Ready');
    expect(await wait(ns, 'deploy/web --revision=2')).toBe('1 Superseded');
  });

  test('follows a change of replicas', async ({ ns, expect }) => {
    await ns.apply(deployment('web', HELD));
    const run = startWait(ns, 'deploy/web');
    await run.untilOutput(IS_HELD);
    await ns.patch('deployment/web', { spec: { replicas: 2 } });
    await run.untilOutput('0 of 2');
    await release(ns, 2);
    expect((await run.result).report.objects).toMatchObject([{ state: 'ready', replicas: { available: 2 } }]);
  });

  test.for([
    [0, 0],
    [1, 1],
    [5, 2],
  ])('under partition %d leaves %d old pods', async ([partition, kept], { ns, expect }) => {
    const spec = { replicas: 2, podManagementPolicy: 'Parallel', updateStrategy: { rollingUpdate: { partition } } };
    await ns.rollOut(statefulSet('db', { ...PROBED, ...spec }));
    await ns.apply(statefulSet('db', { ...NEXT, ...spec }));
    expect(await wait(ns, 'sts/db')).toBe('0 Ready');
    expect((await ns.list('pod')).filter(({ spec }) => spec.containers[0].image === IMAGE)).toHaveLength(kept);
  });

  test.for([
    ['sts', statefulSet],
    ['ds', daemonSet],
  ])('on an OnDelete %s lasts until the pods are replaced', async ([type, build], { ns, expect }) => {
    const updateStrategy = { type: 'OnDelete' };
    await ns.rollOut(build('web', { ...PROBED, updateStrategy }));
    await ns.apply(build('web', { ...NEXT, updateStrategy }));
    const run = startWait(ns, `${type}/web --grace=1h`);
    await run.untilOutput('the update strategy is OnDelete');
    for (const { metadata } of await ns.list('pod')) await ns.delete(`pod/${metadata.name}`);
    expect(verdictOf(await run.result)).toBe('0 Ready');
  });

  test('passes a DaemonSet that matches no node, with a warning', async ({ ns, expect }) => {
    await ns.apply(daemonSet('agent', { pod: { nodeSelector: { pool: 'none' } } }));
    expect(await ns.plugin(['ds/agent'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('matches no node'),
    });
  });

  test.for([
    ['deploy/web', deployment('web', { paused: true }), 'Paused'],
    ['job/web', job('web', { suspend: true }), 'Suspended'],
  ])('passes a suspended %s only with --allow-suspended', async ([target, object, reason], { ns, expect }) => {
    await ns.apply(object);
    const verdicts = await Promise.all([wait(ns, `${target} --grace=0`), wait(ns, `${target} --allow-suspended`)]);
    expect(verdicts).toEqual([`1 ${reason}`, `0 ${reason}`]);
  });

  test.for([
    ['deployment/web', deployment('web', HELD)],
    ['job/web', job('web', { pod: HELD.pod })],
    ['pod/web', pod('web', HELD)],
  ])('fails when %s is deleted', async ([target, object], { ns, expect }) => {
    await ns.apply(object);
    const run = startWait(ns, target);
    await run.untilOutput(IS_HELD);
    await ns.delete(target);
    expect(verdictOf(await run.result)).toBe('1 Deleted');
  });

  test('does not take a deleted pod that exits cleanly for complete', async ({ ns, expect }) => {
    await ns.apply(pod('web', { container: readyAfter(3600), pod: { restartPolicy: 'Never' } }));
    await ns.until('pod/web', ({ status }) => status?.phase === 'Running');
    const run = startWait(ns, 'pod/web');
    await run.untilOutput('0 of 1 containers');
    await ns.delete('pod/web');
    expect(verdictOf(await run.result)).toBe('1 Deleted');
  });

  test("sits out a Job's retry, even with no grace", async ({ ns, expect }) => {
    const { container, pod } = crashesAtFirst(1, script('mkdir /runs/0 && exit 1; echo done'));
    await ns.apply(job('migrate', { container, pod: { ...pod, restartPolicy: 'OnFailure' } }));
    expect(await wait(ns, 'job/migrate --grace=0')).toBe('0 Complete');
  });
});

describe.concurrent('the flag', () => {
  test('--min-ready passes with some of the pods', async ({ ns, expect }) => {
    await ns.apply(deployment('web', { ...HELD, replicas: 2 }));
    await release(ns);
    expect(await wait(ns, 'deploy/web --min-ready=50%')).toBe('0 Ready');
    expect(await wait(ns, 'deploy/web --min-ready=2 --timeout=1s')).toMatch(/^3 /);
  });

  test('--expect-image waits for the push', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', PROBED));
    const run = startWait(ns, `deploy/web --expect-image=${NEXT_IMAGE}`);
    await run.untilOutput(`not yet ${NEXT_IMAGE}`);
    await ns.apply(deployment('web', NEXT));
    expect(verdictOf(await run.result)).toBe('0 Ready');
  });

  test.for([10, 0])(
    '--wait-for-old-pods outlasts them, with a history of %d',
    async (revisionHistoryLimit, { ns, expect }) => {
      const slowToStop = {
        container: { ...readyAfter(), lifecycle: { preStop: { exec: script('sleep 600') } } },
        pod: { terminationGracePeriodSeconds: 600 },
      };
      await ns.rollOut(deployment('web', { ...slowToStop, revisionHistoryLimit }));
      const { metadata } = await ns.until('pod');
      await ns.rollOut(deployment('web', { ...NEXT, revisionHistoryLimit }));
      const run = startWait(ns, 'deploy/web --wait-for-old-pods');
      await run.untilOutput('1 old pod yet to stop');
      await ns.api.json(`/api/v1/namespaces/${ns.name}/pods/${metadata.name}`, {
        method: 'DELETE',
        body: { gracePeriodSeconds: 0 },
      });
      expect(verdictOf(await run.result)).toBe('0 Ready');
    },
  );

  test('--stable-for holds a ready object', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', PROBED));
    const verdicts = await Promise.all([
      wait(ns, 'deploy/web --stable-for=1s'),
      wait(ns, 'deploy/web --stable-for=1h --timeout=1s'),
    ]);
    expect(verdicts).toEqual(['0 Ready', expect.stringMatching(/^3 /)]);
  });

  test('--keep-going lets the others settle', async ({ ns, expect }) => {
    await ns.apply([deployment('bad', { image: MISSING_IMAGE }), deployment('web', HELD)]);
    const run = startWait(ns, 'deploy bad web --keep-going --grace=0');
    await run.untilOutput('deployment/bad failed');
    await release(ns);
    expect(verdictOf(await run.result)).toBe('1 ImageNotFound Ready');
  });

  test('--fail-fast=false leaves time for a fix', async ({ ns, expect }) => {
    await ns.apply(deployment('web', { image: MISSING_IMAGE }));
    const run = startWait(ns, 'deploy/web --fail-fast=false --grace=0');
    await run.untilOutput('Image not found');
    await ns.apply(deployment('web', PROBED));
    expect(verdictOf(await run.result)).toBe('0 Ready');
  });
});
