import { setTimeout as sleep } from 'node:timers/promises';
import type { V1PodList } from '@kubernetes/client-node';
import { measureAlternately, SLOW_RUNS, start } from './measure.js';
import type { Result } from './result.js';
import type { Rig } from './rig.js';
import { applyObjects, deployments, IMAGE, type Named, rollOut } from './workloads.js';

const NAMESPACE = 'why';
const APP = { name: 'app', image: IMAGE };

/** Each fault is followed beyond the pod, or to its log. */
const FAULTS: readonly object[] = [
  { containers: [{ ...APP, image: 'busybox:missing' }] },
  { containers: [{ ...APP, command: ['sh', '-c', 'echo "dial tcp: i/o timeout"; exit 1'] }] },
  { containers: [{ ...APP, envFrom: [{ secretRef: { name: 'absent' } }] }] },
  { containers: [APP], nodeSelector: { disk: 'ssd' } },
  { containers: [APP], volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
];

const CLAIM: Named = {
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'data' },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
};

function broken(index: number): Named {
  const labels = { app: `broken-${index}` };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: labels.app },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: FAULTS[index % FAULTS.length] },
    },
  };
}

function service({ metadata: { name } }: Named): Named {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name },
    spec: { selector: { app: name }, ports: [{ port: 80 }] },
  };
}

export async function whyBroken(rig: Rig): Promise<Result> {
  const healthy = deployments(180);
  await rollOut(rig.api, NAMESPACE, healthy);
  await applyObjects(rig.api, NAMESPACE, [
    CLAIM,
    ...Array.from({ length: 20 }, (_, index) => broken(index)),
    ...healthy.map(service),
  ]);
  const isLooping = ({ items }: V1PodList): boolean =>
    items.filter(({ status }) => (status?.containerStatuses?.[0]?.restartCount ?? 0) >= 2).length >= 4;
  while (!isLooping(await rig.api.core.listNamespacedPod({ namespace: NAMESPACE }))) await sleep(1000);
  const samples = await measureAlternately(SLOW_RUNS, {
    ours: () => start(rig, [rig.plugin, 'why', '-n', NAMESPACE, '--grace=0s'], 1).done,
    kubectl: () => start(rig, [rig.kubectl, 'describe', 'pods', '-n', NAMESPACE]).done,
  });
  const figures = [
    { what: 'time, to `kubectl describe pods`', value: samples.ours.ms / samples.kubectl.ms, unit: 'x' },
    { what: 'requests', value: samples.ours.requests, unit: '' },
  ];
  return { work: '`why` on 200 workloads, 20 of them broken', samples, figures };
}
