import { expect, test } from 'vitest';
import { at, condition, event, NOT_FOUND, object, pod, STARTING, workload } from '../../support/objects.js';
import { brief, explained } from '../../support/saved.js';
import { endingOf, judged } from '../../support/scripted-run.js';

const CLUSTER_WIDE = { namespace: undefined };
const having = (...conditions) => ({ conditions: conditions.map((each) => condition(...each.split(' '))) });
const global = (apiVersion, kind, status) => object(apiVersion, kind, 'it', { metadata: CLUSTER_WIDE, status });
const ADDRESS = { loadBalancer: { ingress: [{ hostname: '', ip: '192.0.2.1' }] } };

const service = (spec, status = {}) => object('v1', 'Service', 'web', { spec, status });
const ingress = (status = {}) => object('networking.k8s.io/v1', 'Ingress', 'web', { status });
const apiService = (status) => global('apiregistration.k8s.io/v1', 'APIService', status);
const definition = (status) => global('apiextensions.k8s.io/v1', 'CustomResourceDefinition', status);
const request = (status) => global('certificates.k8s.io/v1', 'CertificateSigningRequest', status);
const volume = (phase) => global('v1', 'PersistentVolume', { phase });
const cronJob = (spec, status) => object('batch/v1', 'CronJob', 'report', { spec, status });
const claim = (status = {}, spec = {}) =>
  object('v1', 'PersistentVolumeClaim', 'data', { spec: { storageClassName: 'disk', ...spec }, status });
const storageClass = (volumeBindingMode) =>
  object('storage.k8s.io/v1', 'StorageClass', 'disk', { metadata: CLUSTER_WIDE, volumeBindingMode });
const byHand = (claimRef) => ({ ...volume('Available'), spec: { storageClassName: 'disk', claimRef } });
const LAZY = storageClass('WaitForFirstConsumer');
const consumer = (phase) =>
  pod('db', STARTING, { spec: { volumes: [{ persistentVolumeClaim: { claimName: 'data' } }] }, status: { phase } });
const autoscaler = (status = {}, metadata = {}) =>
  object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
    metadata,
    spec: { minReplicas: 2, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
    status,
  });
const scaled = (replicas, readyReplicas) => workload('Deployment', { spec: { replicas }, status: { readyReplicas } });
const NO_METRICS = having('ScalingActive False FailedGetResourceMetric');
const AS_V1 = { annotations: { 'autoscaling.alpha.kubernetes.io/conditions': JSON.stringify(NO_METRICS.conditions) } };
const budget = (currentHealthy, desiredHealthy, expectedPods, more = {}) =>
  object('policy/v1', 'PodDisruptionBudget', 'web', {
    metadata: { generation: 2 },
    status: { observedGeneration: 2, currentHealthy, desiredHealthy, expectedPods, ...more },
  });
const controller = (availableReplicas) =>
  object('v1', 'ReplicationController', 'web', {
    spec: { replicas: 1, selector: { app: 'web' } },
    status: { replicas: 1, availableReplicas },
  });
const WEB = { selector: { app: 'web' } };

test.for([
  ['a Service with a ready pod', [service(WEB), pod('a')], 'ready Ready'],
  ['a Service with no ready pod', [service(WEB), pod('a', STARTING)], 'ready Ready !'],
  ['a Service that matches no pod', [service(WEB)], 'ready Ready !'],
  ['a selectorless Service', [service({})], 'ready Ready'],
  ['an alias', [service({ type: 'ExternalName', ...WEB })], 'ready Ready'],
  ['a load balancer to come', [service({ type: 'LoadBalancer' })], 'progressing NoAddress LoadBalancerPending'],
  ['a load balancer', [service({ type: 'LoadBalancer' }, ADDRESS)], 'ready Ready'],
  ['an Ingress with an address', [ingress(ADDRESS)], 'ready Ready'],
  ['an Ingress with none', [ingress()], 'progressing NoAddress'],
  ['an APIService', [apiService(having('Available True'))], 'ready Ready'],
  ['a dead APIService', [apiService(having('Available False'))], 'progressing Unavailable APIServiceUnavailable'],
  ['a bound claim', [claim({ phase: 'Bound' })], 'ready Ready'],
  [
    'a claim that has just asked for more',
    [claim({ phase: 'Bound', capacity: { storage: '1Gi' } }, { resources: { requests: { storage: '2G' } } })],
    'progressing Resizing',
  ],
  [
    'a claim that got more than it asked for',
    [claim({ phase: 'Bound', capacity: { storage: '1Gi' } }, { resources: { requests: { storage: '1G' } } })],
    'ready Ready',
  ],
  ['a growing claim', [claim({ phase: 'Bound', ...having('Resizing True') })], 'progressing Resizing'],
  [
    'a claim that grows when mounted',
    [claim({ phase: 'Bound', ...having('FileSystemResizePending True') })],
    'ready Ready !',
  ],
  ['a lost claim', [claim({ phase: 'Lost' })], 'failed VolumeFailed'],
  ['a claim that nothing uses', [claim(), LAZY], 'ready WaitForFirstConsumer'],
  ['a claim that an ended pod used', [claim(), LAZY, consumer('Succeeded')], 'ready WaitForFirstConsumer'],
  ['a claim that a pod needs', [claim(), LAZY, consumer('Pending')], 'progressing Unbound'],
  ['a claim that names its volume', [claim({}, { volumeName: 'pv' }), LAZY], 'progressing Unbound NoMatchingVolume'],
  ['a claim of an eager class', [claim(), storageClass('Immediate')], 'progressing Unbound ClaimPending'],
  ['a claim of no such class', [claim()], 'progressing Unbound MissingStorageClass'],
  ['a claim for a volume made by hand', [claim(), byHand(undefined)], 'progressing Unbound'],
  ['one whose volume is taken', [claim(), byHand({ uid: 'other' })], 'progressing Unbound NoMatchingVolume'],
  ['an available volume', [volume('Available')], 'ready Ready'],
  ['a released volume', [volume('Released')], 'ready Ready !'],
  ['a new volume', [volume('Pending')], 'progressing Pending'],
  ['a failed volume', [volume('Failed')], 'failed VolumeFailed'],
  ['an established CRD', [definition(having('NamesAccepted True', 'Established True'))], 'ready Ready'],
  ['a new CRD', [definition({})], 'progressing NotEstablished'],
  [
    'a clashing CRD',
    [definition(having('NamesAccepted False KindConflict'))],
    'progressing NotEstablished NamesConflict',
  ],
  ['a Namespace', [global('v1', 'Namespace', { phase: 'Active' })], 'ready Ready'],
  ['a silent Node', [global('v1', 'Node', having('Ready Unknown'))], 'progressing NotReady NodeNotReady'],
  ['an approved request', [request(having('Approved True'))], 'progressing NotIssued'],
  ['a denied request', [request(having('Denied True'))], 'failed RequestDenied'],
  ['an autoscaler at its minimum', [autoscaler(), scaled(2, 2)], 'ready Ready'],
  ['an autoscaler with no metrics', [autoscaler(NO_METRICS), scaled(2, 2)], 'ready Ready !'],
  ['the same in autoscaling/v1', [autoscaler({}, AS_V1), scaled(2, 2)], 'ready Ready !'],
  ['an autoscaler of unready pods', [autoscaler({ currentReplicas: 2 }), scaled(2)], 'progressing BelowMinimum'],
  ['an autoscaler switched off', [autoscaler(), scaled(0)], 'ready Ready !'],
  ['an autoscaler of nothing', [autoscaler()], 'progressing NoTarget MissingScaleTarget'],
  ['a budget that is met', [budget(2, 1, 2)], 'ready Ready'],
  ['a budget that is not', [budget(0, 1, 2)], 'progressing TooFewHealthy'],
  ['a budget that can never be', [budget(1, 2, 1)], 'ready Ready !'],
  ['a budget for no pod', [budget(0, 1, 0)], 'ready Ready !'],
  ['a changed budget', [budget(2, 1, 2, { observedGeneration: 1 })], 'progressing NotObserved'],
  ['a broken budget', [budget(0, 0, 0, having('DisruptionAllowed False SyncFailed'))], 'ready Ready !'],
  ['a suspended CronJob', [cronJob({ suspend: true })], 'ready Ready'],
  ['a CronJob whose run failed', [cronJob({}, { lastScheduleTime: at(-9) })], 'ready Ready !'],
  ['a CronJob at work', [cronJob({}, { lastScheduleTime: at(-9), active: [{}] })], 'ready Ready'],
  ['a ReplicationController', [controller(1), pod('a', undefined, { owner: controller(1) })], 'ready Ready'],
  [
    'a broken one',
    [controller(0), pod('a', NOT_FOUND, { owner: controller(0) })],
    'progressing Starting ImageNotFound',
  ],
  ['a Role', [object('rbac.authorization.k8s.io/v1', 'Role', 'reader')], 'ready Exists'],
])('%s', ([, objects, verdict]) => {
  expect(brief(judged(objects))).toBe(verdict);
});

test.for([
  ['an Ingress with no address', [ingress()], {}, 'ready at 10'],
  ['the same under --strict', [ingress()], { strict: true }, 'timeout at 600'],
  ['a load balancer that never comes', [service({ type: 'LoadBalancer' })], {}, 'timeout at 600'],
  ['a missing class', [claim()], {}, 'failed at 60'],
])('the wait for %s', ([, objects, options, ending]) => {
  expect(endingOf(objects, options)).toBe(ending);
});

test.for([
  ['WaitForFirstConsumer', 'waiting for first consumer', 'ready WaitForFirstConsumer'],
  ['ProvisioningFailed', 'storageclass.storage.k8s.io "disk" not found', 'progressing Unbound MissingStorageClass'],
  ['ProvisioningFailed', 'out of disks', 'progressing Unbound ClaimPending'],
])('where classes may not be read, the event %s "%s" decides', ([reason, message, verdict]) => {
  expect(brief(judged([claim(), event(claim(), reason, message)], { forbidden: ['StorageClass'] }))).toBe(verdict);
});

test.for([
  service({}),
  volume('Bound'),
  scaled(0),
  object('v1', 'ConfigMap', 'a'),
  object('example.com/v1', 'Widget', 'a'),
])('a $kind that is being deleted fails, and names its finalizers', async (each) => {
  const metadata = { ...each.metadata, deletionTimestamp: at(0), finalizers: ['example.com/hold'] };
  const message = expect.stringContaining('example.com/hold');
  expect(await explained({ ...each, metadata })).toMatchObject({ state: 'failed', reason: 'Deleted', message });
});
