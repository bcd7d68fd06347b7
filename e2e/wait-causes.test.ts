// Causes that no single pod's status shows, each followed by the remedy that it names.
import { describe } from 'vitest';
import {
  container,
  daemonSet,
  deployment,
  IMAGE,
  job,
  MISSING_IMAGE,
  NEXT_IMAGE,
  pod,
  readyAfter,
  script,
  statefulSet,
} from './support/manifests.js';
import { test } from './support/test.js';
import { PROBED, startWait, verdictOf, wait } from './support/waiting.js';

const causesOf = ({ report }) => report.objects[0].causes;

/** The causes of a wait that shows these words and goes on waiting. */
async function shownWhileWaiting(ns, target, words) {
  const run = startWait(ns, `${target} --grace=0`);
  await run.untilOutput(words);
  run.signal('SIGINT');
  return causesOf(await run.result);
}

describe.concurrent('a Job with a sidecar', () => {
  const beside = (text, backoffLimit = 0) =>
    job('migrate', { backoffLimit, pod: { containers: [container('app', script(text)), container('proxy')] } });

  test('is kept open by it, until it is made an init container', async ({ ns, expect }) => {
    await ns.apply(beside('true'));
    expect(await shownWhileWaiting(ns, 'job/migrate', /stays open/)).toMatchObject([
      { reason: 'HeldBySidecar', severity: 'slow', container: 'proxy' },
    ]);
    await ns.apply(job('fixed', { pod: { initContainers: [container('proxy', { restartPolicy: 'Always' })] } }));
    expect(await wait(ns, 'job/fixed')).toBe('0 Complete');
  });

  test('fails with the log of the container that failed', async ({ ns, expect }) => {
    await ns.apply(beside('echo "column exists"; exit 1'));
    const result = await startWait(ns, 'job/migrate --grace=1s').result;
    expect([verdictOf(result), causesOf(result)[0].logs]).toEqual(['1 HeldBySidecar', ['column exists']]);
  });

  test('fails though it has a retry left, since that retry never comes', async ({ ns, expect }) => {
    await ns.apply(beside('exit 1', 1));
    expect(await wait(ns, 'job/migrate --grace=1s')).toBe('1 HeldBySidecar');
  });
});

describe.concurrent('a rollout', () => {
  const hook = { lifecycle: { postStart: { exec: script('sleep 90') } } };
  test.for([
    ['app', { container: hook }],
    ['proxy', { pod: { initContainers: [container('proxy', { restartPolicy: 'Always', ...hook })] } }],
  ])('names the postStart hook of %s that does not return', async ([name, options], { ns, expect }) => {
    await ns.apply(deployment('web', options));
    expect(await shownWhileWaiting(ns, 'deploy/web', /hook has not returned/)).toMatchObject([
      { reason: 'HookRunning', container: name },
    ]);
  });

  test.for([
    ['deploy', deployment],
    ['ds', daemonSet],
    ['sts', statefulSet],
  ])('of a %s fails if the kubelet rejects every pod', async ([type, build], { ns, expect }) => {
    const securityContext = { sysctls: [{ name: 'net.core.somaxconn', value: '4096' }] };
    await ns.apply(build('web', { ...PROBED, pod: { securityContext } }));
    expect(await wait(ns, `${type}/web --grace=1s`)).toBe('1 PodRejected');
    await ns.apply(build('web', PROBED));
    expect(await wait(ns, `${type}/web`)).toBe('0 Ready');
  });

  test('that its own old pod repels goes on with the strategy that is advised', async ({ ns, expect }) => {
    const term = { topologyKey: 'kubernetes.io/os', labelSelector: { matchLabels: { app: 'web' } } };
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
    const web = (image, strategy) => deployment('web', { ...PROBED, image, strategy, pod: { affinity } });
    await ns.rollOut(web(IMAGE));
    await ns.apply(web(NEXT_IMAGE));
    const [cause] = await shownWhileWaiting(ns, 'deploy/web', /old pod is in the way/);
    expect(cause.advice).toContain('strategy.rollingUpdate.maxUnavailable to 1');
    await ns.apply(web(NEXT_IMAGE, { rollingUpdate: { maxUnavailable: 1 } }));
    expect(await wait(ns, 'deploy/web')).toBe('0 Ready');
  });

  test.for([
    [statefulSet, 60, 52],
    [daemonSet, 250, 242],
  ])(
    'under too long a name fails, and passes at the length that is advised (%#)',
    async ([build, length, fits], { ns, expect }) => {
      const named = (letters) => ({ input: [build('web', { ...PROBED, metadata: { name: 'w'.repeat(letters) } })] });
      const result = await startWait(ns, 'apply -f - --grace=1s', named(length)).result;
      expect(causesOf(result)).toMatchObject([{ reason: 'NameTooLong', advice: expect.stringContaining(`${fits}`) }]);
      await ns.runKubectl(['delete', '-f', '-'], named(length));
      expect(await wait(ns, 'apply -f -', named(fits))).toBe('0 Ready');
    },
  );

  test('of a StatefulSet is undone, after two bad deploys, by doing as it says', async ({ ns, expect }) => {
    await ns.rollOut(statefulSet('db', PROBED));
    await ns.apply(statefulSet('db', { image: `${MISSING_IMAGE}-1` }));
    await ns.until('pod/db-0', ({ spec }) => spec.containers[0].image !== IMAGE);
    await ns.apply(statefulSet('db', { image: MISSING_IMAGE }));
    await ns.until('statefulset/db', ({ metadata, status }) => status.observedGeneration === metadata.generation);
    await ns.delete('pod/db-0');
    const [{ message, hint }] = causesOf(await startWait(ns, 'sts/db --grace=1s').result);
    expect(message).toContain('delete pod db-0');
    await ns.kubectl(...hint.split(' ').slice(1));
    await ns.until('statefulset/db', ({ metadata, status }) => status.observedGeneration === metadata.generation);
    await ns.delete('pod/db-0');
    expect(await wait(ns, 'sts/db')).toBe('0 Ready');
  });
});

test.concurrent('a pod whose invalid image is corrected in place passes', async ({ ns, expect }) => {
  const running = (image) => ({ input: [pod('web', { image, container: readyAfter() })] });
  expect(await wait(ns, 'apply -f -', running('Busybox:1'))).toBe('1 InvalidImageName');
  expect(await wait(ns, 'apply -f -', running(IMAGE))).toBe('0 Ready');
});
