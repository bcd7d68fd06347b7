import { setTimeout as sleep } from 'node:timers/promises';
import { makeInformer, PatchStrategy, setHeaderOptions, type V1Deployment } from '@kubernetes/client-node';
import { median, type Running, start } from './measure.js';
import type { Result } from './result.js';
import { type Rig, ROUND_TRIP_MS } from './rig.js';
import { applyObjects, deployment, GATE } from './workloads.js';

/** Starts a wait on a Deployment that only its readiness gate holds back. */
async function heldWait(rig: Rig, name: string, expectedCode: number, replicas = 1): Promise<Running> {
  await applyObjects(rig.api, 'held', [deployment(name, { isGated: true, replicas })]);
  const wait = start(rig, [rig.plugin, `deploy/${name}`, '-n', 'held'], expectedCode);
  await wait.untilOutput(/Readiness gate/);
  return wait;
}

export async function reaction(rig: Rig): Promise<Result> {
  const delays: number[] = [];
  for (let run = 0; run < 11; run++) {
    const name = `web-${run}`;
    const wait = await heldWait(rig, name, 0);
    const informer = makeInformer<V1Deployment>(rig.api.kubeConfig, '/apis/apps/v1/namespaces/held/deployments', () =>
      rig.api.list('apps/v1', 'Deployment', 'held'),
    );
    const shownAt = new Promise<number>((resolve, reject) => {
      informer.on('error', reject);
      informer.on('update', ({ metadata, status }) => {
        if (metadata?.name === name && status?.availableReplicas === 1) resolve(performance.now());
      });
    });
    await informer.start();
    const { items } = await rig.api.core.listNamespacedPod({ namespace: 'held', labelSelector: `app=${name}` });
    const body = { status: { conditions: [{ type: GATE, status: 'True' }] } };
    await rig.api.core.patchNamespacedPodStatus(
      { namespace: 'held', name: items[0]?.metadata?.name ?? '', body },
      setHeaderOptions('Content-Type', PatchStrategy.StrategicMergePatch),
    );
    delays.push((await wait.done).endedAt - (await shownAt));
    await informer.stop();
  }
  const figures = [
    {
      what: `time, of which the link takes ${ROUND_TRIP_MS / 2} ms`,
      value: median(delays),
      unit: ' ms',
    },
  ];
  return { work: 'From the server showing ready to our exit', samples: {}, figures };
}

/** Long enough to take in the bookmarks, and whatever is done when they do not come. */
const QUIET_MINUTES = 3;
const QUIET_MS = QUIET_MINUTES * 60_000;

export async function quiet(rig: Rig): Promise<Result> {
  const wait = await heldWait(rig, 'quiet', 130, 10);
  await sleep(2000);
  const before = await wait.soFar();
  await sleep(QUIET_MS);
  const after = await wait.soFar();
  wait.stop();
  await wait.done;
  const figures = [
    { what: 'share of a core', value: (100 * (after.cpuMs - before.cpuMs)) / QUIET_MS, unit: '%' },
    { what: 'requests in a minute', value: (after.requests - before.requests) / QUIET_MINUTES, unit: '' },
  ];
  return { work: 'A quiet wait', samples: {}, figures };
}
