import { expect, test } from 'vitest';
import { namesGeneration, readStatus } from '../../../src/await/readiness/custom/read-status.js';
import { conditions, outcome, resource, testRows } from './custom-support.js';

const app = (more: object = {}, sync: object = {}) => ({
  health: { status: 'Healthy' },
  sync: { status: 'Synced', revision: 'b', ...sync },
  ...more,
});
const operation = (phase: string, revision = 'b') => ({ operationState: { phase, syncResult: { revision } } });
const source = (targetRevision: string) => ({ source: { repoURL: 'r', targetRevision } });
const synced = (generation: number, ready = 'True') =>
  conditions(`Ready=${ready}`, { syncedResourceVersion: `${generation}-ab12` });
const answer = (parentRef: object, text = 'Accepted=True@2') => conditions(text, { parentRef });
const parents = (...entries: object[]) => ({ parents: entries });
const refs = (...parentRefs: object[]) => ({ parentRefs });
const EDGE = { name: 'edge' };
const rolledOut = (progress: string, more: object = {}) =>
  conditions(`Available=True Progressing=${progress}`, { replicas: 2, availableReplicas: 2, ...more });
const DONE = 'True/NewReplicationControllerAvailable';
const OVERDUE = 'False/ProgressDeadlineExceeded';
const HEALTHY = 'Cluster in healthy state';
const kruise = (more: object) => ({ observedGeneration: 2, replicas: 2, availableReplicas: 2, ...more });
const annotated = (name: string) => ({ annotations: { [name]: 'true' } });
const RABBITS = 'AllReplicasReady=True ClusterAvailable=True';

testRows({
  'Application.argoproj.io': [
    ['silent', undefined],
    ['ready', app(operation('Succeeded'))],
    ['Reconciling', app(operation('Running'))],
    ['Reconciling', app(operation('Terminating'))],
    ['ControllerError', app(operation('Failed'))],
    ['ready', app(operation('Failed', 'a'))],
    ['ControllerError', app({ conditions: [{ type: 'ComparisonError', message: 'no such path' }] })],
    ['ready', app({ conditions: [{ type: 'OrphanedResourceWarning' }] })],
    ['NotReady', app({}, { status: 'OutOfSync' })],
    ['NotReady', { health: { status: 'Healthy' } }],
    ['ControllerError', app({ health: { status: 'Degraded' } })],
    ['suspended', app({ health: { status: 'Suspended' } })],
    ['NotObserved', app({}, { comparedTo: source('v1') }), source('v2')],
    ['NotObserved', app({}, { comparedTo: { sources: [{ path: 'a' }] } }), { sources: [{ path: 'b' }] }],
    ['ready', app({}, { comparedTo: source('v1') }), { source: { ...source('v1').source, helm: { skipCrds: false } } }],
  ],
  'Kustomization.kustomize.toolkit.fluxcd.io': [
    ['ControllerError', conditions('Reconciling=True@2 Ready=False/BuildFailed@2', { observedGeneration: -1 })],
    ['NotObserved', conditions('Ready=True@1', { observedGeneration: 1 })],
  ],
  'Database.postgresql.cnpg.io': [
    ['ready', { applied: true, observedGeneration: 2 }],
    ['NotObserved', { applied: true, observedGeneration: 1 }],
    ['ControllerError', { applied: false, message: 'no such role' }],
    ['ControllerError', { applied: false, message: 'no such role', observedGeneration: 1 }],
    ['ControllerError', { message: 'the cluster is a replica' }],
  ],
  'Publication.postgresql.cnpg.io': [['ControllerError', { applied: false }]],
  'Subscription.postgresql.cnpg.io': [['ready', { applied: true, observedGeneration: 2 }]],
  'DatabaseRole.postgresql.cnpg.io': [['ready', conditions('PasswordSecretChange=True', { applied: true })]],
  'Cluster.postgresql.cnpg.io': [
    ['ControllerError', { phase: HEALTHY, managedRolesStatus: { cannotReconcile: { app: ['no such secret'] } } }],
    ['Reconciling', { phase: HEALTHY, tablespacesStatus: [{ state: 'pending' }] }],
    ['Reconciling', conditions('Ready=True cnpg.io/hibernation=False/DeletingPods', { phase: HEALTHY })],
    ['ready', conditions('Ready=True ContinuousArchiving=False/ContinuousArchivingFailing', { phase: HEALTHY })],
  ],
  'ExternalSecret.external-secrets.io': [
    ['ready', synced(2)],
    ['NotObserved', synced(1)],
    ['NotObserved', synced(1), { refreshInterval: '0h10m' }],
    ['ControllerError', synced(1, 'False/SecretSyncedError')],
    ['ready', synced(1), { refreshPolicy: 'CreatedOnce' }],
    ['ready', synced(1), { refreshInterval: '0' }],
    ['ready', synced(1), { refreshInterval: '0h0m0s' }],
    ['NotObserved', synced(1), { refreshPolicy: 'OnChange', refreshInterval: '0s' }],
  ],
  'PushSecret.external-secrets.io': [['NotObserved', synced(1), { refreshInterval: '0s' }]],
  'Certificate.cert-manager.io': [
    ['ControllerError', 'Ready=True@2 Issuing=False/policy.cert-manager.io@2'],
    ['ready', 'Ready=True@2 Issuing=False/Issued@2'],
    ['ready', 'Ready=True@2 Issuing=False/Failed@1'],
  ],
  'CertificateRequest.cert-manager.io': [['failed', 'InvalidRequest=True']],
  'Order.acme.cert-manager.io': [
    ['Reconciling', { state: 'ready' }],
    ['ready', { state: 'valid' }],
    ['failed', { state: 'errored' }],
  ],
  'GRPCRoute.gateway.networking.k8s.io': [
    [
      'ready',
      parents(answer({ ...EDGE, group: 'gateway.networking.k8s.io', kind: 'Gateway', namespace: 'shop' })),
      refs(EDGE),
    ],
    ['NotReady', parents(answer(EDGE)), refs({ ...EDGE, namespace: 'other' })],
    ['NotReady', parents(answer(EDGE)), refs({ ...EDGE, kind: 'ListenerSet' })],
    ['NotReady', parents(answer(EDGE)), refs({ ...EDGE, group: '' })],
    ['ready', parents(answer({ ...EDGE, group: 'core' })), refs({ ...EDGE, group: '' })],
    ['NotReady', parents(answer({ ...EDGE, sectionName: 'a' })), refs({ ...EDGE, sectionName: 'b' })],
    ['NotReady', parents(answer({ ...EDGE, port: 80 })), refs({ ...EDGE, port: 80 }, { ...EDGE, port: 443 })],
    ['ready', parents(answer(EDGE)), refs({ ...EDGE, port: 80 })],
    ['NotObserved', parents(answer(EDGE), answer({ name: 'b' }, 'Accepted=True@1')), refs(EDGE, { name: 'b' })],
    ['ready', parents(answer(EDGE), answer(EDGE, 'Accepted=False@1')), refs(EDGE)],
    ['ready', parents(answer(EDGE), answer({ name: 'gone' }, 'Accepted=False')), refs(EDGE)],
    ['ControllerError', parents(answer(EDGE, 'Accepted=True@2 ResolvedRefs=False/BackendNotFound@2')), refs(EDGE)],
    ['Reconciling', parents(answer(EDGE, 'ResolvedRefs=True@2')), refs(EDGE)],
    ['ready', parents(answer(EDGE, 'Accepted=False@1'))],
    ['silent', undefined, { useDefaultGateways: 'All' }],
  ],
  'GatewayClass.gateway.networking.k8s.io': [['ready', 'Accepted=True SupportedVersion=False/UnsupportedVersion']],
  'ListenerSet.gateway.networking.k8s.io': [['Reconciling', 'Accepted=True']],
  'DeploymentConfig.apps.openshift.io': [
    ['ready', rolledOut(DONE, { updatedReplicas: 2 }), { replicas: 2 }],
    ['Reconciling', rolledOut(DONE, { updatedReplicas: 0 }), { replicas: 2 }],
    ['Reconciling', rolledOut(DONE), { replicas: 3 }],
    ['Reconciling', rolledOut('Unknown'), { replicas: 2 }],
    ['failed', rolledOut(OVERDUE, { observedGeneration: 2 }), { replicas: 2 }],
    ['NotObserved', rolledOut(OVERDUE, { observedGeneration: 1 }), { replicas: 2 }],
    [
      'NotObserved',
      {
        latestVersion: 3,
        conditions: [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded', message: '"a-2"' }],
      },
    ],
    ['ControllerError', rolledOut('False/ReplicationControllerCreateError'), { replicas: 2 }],
    ['ControllerError', rolledOut('False/RolloutCancelled'), { replicas: 2 }],
    ['ready', `Available=False Progressing=${DONE}`, { replicas: 2, test: true }],
    ['NotReady', 'Available=False'],
    ['suspended', rolledOut(DONE, { observedGeneration: 2 }), { paused: true }],
    ['NotObserved', { latestVersion: 3, conditions: [{ type: 'Progressing', status: 'False', message: '"a-2"' }] }],
  ],
  'CloneSet.apps.kruise.io': [
    ['Reconciling', kruise({ updatedReadyReplicas: 0 }), { replicas: 2, updateStrategy: { partition: '99%' } }],
    ['Reconciling', kruise({ replicas: 3, updatedReadyReplicas: 2 }), { replicas: 2 }],
    ['suspended', kruise({ updatedReplicas: 1 }), { replicas: 2, updateStrategy: { type: 'OnDelete' } }],
    ['ready', kruise({ updatedReplicas: 1 }), { replicas: 2, updateStrategy: { partition: 1, paused: true } }],
  ],
  'Rollout.rollouts.kruise.io': [
    [
      'Reconciling',
      { canaryStatus: { currentStepState: 'StepPaused', currentStepIndex: 1 } },
      { strategy: { canary: { steps: [{ replicas: '100%' }] } } },
    ],
  ],
  'KafkaRebalance.kafka.strimzi.io': [
    ['suspended', 'ProposalReady=True'],
    ['Reconciling', 'ProposalReady=True', {}, annotated('strimzi.io/rebalance-auto-approval')],
    ['ready', undefined, {}, annotated('strimzi.io/rebalance-template')],
  ],
  'KafkaTopic.kafka.strimzi.io': [['ready', 'Unmanaged=True']],
  'KafkaNodePool.kafka.strimzi.io': [['ready', { observedGeneration: 2, replicas: 3 }]],
  'RabbitmqCluster.rabbitmq.com': [
    ['ready', conditions(RABBITS, { quorumStatus: 'quorum-critical: a-0' })],
    ['ready', 'AllReplicasReady=False/ScaledToZero ClusterAvailable=False', { replicas: 0 }],
    [
      'suspended',
      conditions(RABBITS, { observedGeneration: 1 }),
      {},
      { labels: { 'rabbitmq.com/pauseReconciliation': 'true' } },
    ],
  ],
  'CompositeResourceDefinition.apiextensions.crossplane.io': [
    ['ready', 'Established=True/WatchingCompositeResource'],
    ['Reconciling', 'Established=True', { claimNames: { kind: 'A' } }],
  ],
  'Bucket.s3.aws.upbound.io': [
    [
      'ready',
      conditions('Ready=True Synced=True UpToDate=False/UpdateRestricted', { atProvider: { a: { state: 'Failed' } } }),
      { forProvider: {} },
    ],
  ],
  'RequiredLabels.constraints.gatekeeper.sh': [
    ['ready', { byPod: [{ enforced: true, observedGeneration: 2 }], totalViolations: 4 }],
    ['NotObserved', { byPod: [{ observedGeneration: 2 }, { observedGeneration: 1 }] }],
    ['ControllerError', { byPod: [{ observedGeneration: 2, errors: [{ message: 'bad match' }] }] }],
  ],
  'ConstraintTemplate.templates.gatekeeper.sh': [['Reconciling', { byPod: [{ observedGeneration: 2 }] }]],
  'Upstream.gloo.solo.io': [
    ['ready', { statuses: { a: { state: 1 } } }],
    ['ControllerError', { statuses: { a: { state: 'Accepted' }, b: { state: 2 } } }],
  ],
  'TargetGroupBinding.elbv2.k8s.aws': [
    ['ready', { observedGeneration: 2 }],
    ['NotReady', conditions('Ready=False@2', { observedGeneration: 2 })],
  ],
  'Flow.logging.banzaicloud.io': [
    ['ready', { active: false }],
    ['ControllerError', { active: true, problems: ['no such output'] }],
  ],
  'VMRule.operator.victoriametrics.com': [
    ['ready', { updateStatus: 'ignored' }],
    ['ControllerError', { updateStatus: 'failed' }],
  ],
  'HTTPProxy.projectcontour.io': [['Reconciling', { currentStatus: 'NotReconciled' }]],
  'Backup.velero.io': [
    ['Reconciling', { phase: 'FinalizingPartiallyFailed' }],
    ['failed', { phase: 'FailedValidation' }],
    ['ready', { phase: 'Completed' }],
  ],
  'Schedule.velero.io': [
    ['ready', { phase: 'Enabled' }],
    ['ready', undefined, { paused: true }],
    ['ControllerError', { phase: 'FailedValidation' }],
  ],
  'Check.k8up.io': [
    ['Reconciling', 'Ready=True'],
    ['failed', 'Ready=True Completed=True/Failed'],
  ],
  'PipelineRun.tekton.dev': [
    ['failed', conditions('Succeeded=False/Cancelled', { completionTime: '2024-01-01T00:00:00Z' })],
  ],
});

test('an Application waits for an operation that was asked for', () => {
  const object = { ...resource('Application.argoproj.io', app(operation('Succeeded'))), operation: { sync: {} } };
  expect(outcome(object)).toBe('Reconciling');
});

test('an ExternalSecret names its generation, unless it is synced only once', () => {
  const names = (spec: object) => namesGeneration(resource('ExternalSecret.external-secrets.io', synced(2), spec));
  expect([names({}), names({ refreshPolicy: 'CreatedOnce' })]).toEqual([true, false]);
});

test('a route names the parent that has not answered', () => {
  const spec = refs({ ...EDGE, namespace: 'infra', sectionName: 'https' });
  expect(readStatus(resource('HTTPRoute.gateway.networking.k8s.io', undefined, spec))?.message).toBe(
    'parent infra/edge (https) has not accepted the route',
  );
});
