import { valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { claimTemplatesOf } from './requirements.js';
import type { PodSpec, Subject } from './subject.js';

/** As long as a controller's hash can be. */
const HASH = 'bcdfghjklm';
const NO_UID = '00000000-0000-0000-0000-000000000000';

const MAKERS: Readonly<Record<string, readonly [apiVersion: string, kind: string]>> = {
  Deployment: ['apps/v1', 'ReplicaSet'],
  CronJob: ['batch/v1', 'Job'],
};

/** The pod that its controller would ask for. It has an owner, since some policies refuse a bare pod. */
export function trialPodOf(subject: Subject, spec: PodSpec): KubeObject {
  const { after, template } = subject;
  const { name, namespace } = after.metadata;
  const [apiVersion, kind] = MAKERS[after.kind] ?? [after.apiVersion, after.kind];
  const own = after.kind === 'StatefulSet' ? ofStatefulSet(subject, spec) : { labels: {}, spec };
  const metadata = {
    generateName: `${name.slice(0, 200)}-`,
    namespace,
    labels: {
      ...template.metadata?.labels,
      ...labelsAddedFor(after),
      ...own.labels,
    },
    annotations: template.metadata?.annotations,
    ownerReferences: [{ apiVersion, kind, name, uid: after.metadata.uid ?? NO_UID, controller: true }],
  };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, name: '' }, spec: own.spec };
}

function labelsAddedFor({ kind, metadata: { name } }: KubeObject): object {
  if (kind === 'Deployment') return { 'pod-template-hash': HASH };
  if (kind === 'DaemonSet') return { 'controller-revision-hash': HASH, 'pod-template-generation': '1' };
  // A Job's own template has these from the server.
  const ofJob = { 'job-name': name, 'controller-uid': NO_UID };
  const prefixed = Object.entries(ofJob).map(([key, value]) => [`batch.kubernetes.io/${key}`, value]);
  return kind === 'CronJob' ? { ...ofJob, ...Object.fromEntries(prefixed) } : {};
}

// pkg/controller/statefulset/stateful_set_utils.go
function ofStatefulSet({ after, replicas }: Subject, spec: PodSpec): { labels: object; spec: PodSpec } {
  const { name } = after.metadata;
  const hostname = `${name}-${replicas - 1}`;
  const claims = claimTemplatesOf(after).map(({ metadata }) => ({
    name: metadata.name,
    persistentVolumeClaim: { claimName: `${metadata.name}-${hostname}` },
  }));
  const others = (spec.volumes ?? []).filter((volume) => !claims.some((claim) => claim.name === volume.name));
  const subdomain = valueAt(after, 'spec', 'serviceName') as string | undefined;
  return {
    labels: {
      'controller-revision-hash': `${name}-${HASH}`,
      'statefulset.kubernetes.io/pod-name': hostname,
      'apps.kubernetes.io/pod-index': `${replicas - 1}`,
    },
    spec: { ...spec, hostname, subdomain, volumes: [...claims, ...others] },
  };
}
