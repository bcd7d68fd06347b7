import { startingWorkloadOf } from '../../../src/deploy/preflight/starting-workload.js';

export const podOf = (container = {}, pod = {}) => ({
  containers: [{ name: 'app', image: 'web:1', ...container }],
  ...pod,
});
export const asking = (cpu, pod = {}) => podOf({ resources: { requests: { cpu } } }, pod);

export function workload(pod = podOf(), spec = {}, kind = 'Deployment') {
  const template = { metadata: { labels: { app: 'web' } }, spec: pod };
  return { apiVersion: 'apps/v1', kind, metadata: { name: 'web', namespace: 'shop' }, spec: { template, ...spec } };
}

export const starting = (after, live = undefined) => startingWorkloadOf('key', live, after, false);
