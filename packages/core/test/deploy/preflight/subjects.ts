import { subjectOf } from '../../../src/deploy/preflight/subject.js';

export const podOf = (container = {}, pod = {}) => ({
  containers: [{ name: 'app', image: 'web:1', ...container }],
  ...pod,
});
export const asking = (cpu, pod = {}) => podOf({ resources: { requests: { cpu } } }, pod);

export function workload(pod = podOf(), spec = {}, kind = 'Deployment') {
  const template = { metadata: { labels: { app: 'web' } }, spec: pod };
  return { apiVersion: 'apps/v1', kind, metadata: { name: 'web', namespace: 'shop' }, spec: { template, ...spec } };
}

export const subject = (after, live = undefined) => subjectOf('key', live, after, false);
