// The stand-in node's process. It plays the kubelet of every Node object that it registers.
import { readFileSync } from 'node:fs';
import { type KubernetesListObject, type KubernetesObject, makeInformer, VersionApi } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { Client } from '../client.js';
import type { Host, NodeSettings, Pod } from './host.js';
import { Images } from './images.js';
import { serveLogs } from './log-server.js';
import { PodWorker } from './pod-worker.js';
import { registerNode } from './registration.js';

const CONCURRENT_REQUESTS = 16;
const BOUND_TO_A_NODE = 'spec.nodeName!=';
const WATCH_RETRY_MS = 250;

const settings = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as NodeSettings;
const api = new Client(settings.connection);
const { gitVersion, minor } = await api.typed(VersionApi).getCode();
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
  // After a new list, the informer reports a pod that has replaced its namesake as an update.
  if (workers.get(keyOf(pod))?.object.metadata.uid !== pod.metadata.uid) deleted(pod);
  const worker = workers.get(keyOf(pod));
  if (worker) worker.update(pod);
  else workers.set(keyOf(pod), new PodWorker(host, pod));
}

const logPort = await serveLogs(settings, (namespace, name) => workers.get(`${namespace}/${name}`));
for (const name of nodes)
  await registerNode(api, { name, pods: settings.podsPerNode, logPort, kubeletVersion: gitVersion });

const path = `/api/v1/pods?fieldSelector=${encodeURIComponent(BOUND_TO_A_NODE)}`;
const informer = makeInformer(api.kubeConfig, path, () => api.json<KubernetesListObject<Pod & KubernetesObject>>(path));
informer.on('add', changed);
informer.on('update', changed);
informer.on('delete', deleted);
informer.on('error', (error) => {
  console.error(`watching pods: ${error}`);
  setTimeout(() => void informer.start(), WATCH_RETRY_MS);
});
await informer.start();
