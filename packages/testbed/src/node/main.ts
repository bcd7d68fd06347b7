// The stand-in node's process. It plays the kubelet of every Node object that it registers.
import { readFileSync } from 'node:fs';
import pLimit from 'p-limit';
import { connect } from '../api.js';
import type { Host, NodeSettings, Pod } from './host.js';
import { Images } from './images.js';
import { serveLogs } from './log-server.js';
import { watchPods } from './pod-watch.js';
import { PodWorker } from './pod-worker.js';
import { keepNode } from './registration.js';

const CONCURRENT_REQUESTS = 16;

const settings = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as NodeSettings;
const api = connect(settings.connection);
const { gitVersion, minor } = await api.json<{ gitVersion: string; minor: string }>('/version');
const host: Host = {
  api,
  limit: pLimit(CONCURRENT_REQUESTS),
  images: new Images(),
  events: settings.events,
  minor: Number.parseInt(minor, 10),
};
const nodes = new Set(Array.from({ length: settings.nodes }, (_, index) => `node-${index + 1}`));
const workers = new Map<string, PodWorker>();

const keyOf = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;

function deleted(pod: Pod): void {
  workers.get(keyOf(pod))?.forget();
  workers.delete(keyOf(pod));
}

function changed(pod: Pod): void {
  if (!nodes.has(pod.spec.nodeName ?? '')) return;
  pod.metadata.managedFields = undefined;
  const worker = workers.get(keyOf(pod));
  if (worker) worker.update(pod);
  else workers.set(keyOf(pod), new PodWorker(host, pod));
}

function listed(pods: readonly Pod[]): void {
  const alive = new Set(pods.map(({ metadata }) => metadata.uid));
  for (const { object } of workers.values()) if (!alive.has(object.metadata.uid)) deleted(object);
  pods.forEach(changed);
}

const logPort = await serveLogs(settings, (namespace, name) => workers.get(`${namespace}/${name}`));
for (const name of nodes)
  await keepNode(api, { name, pods: settings.podsPerNode, logPort, kubeletVersion: gitVersion });
await watchPods(api, { listed, changed, deleted });
