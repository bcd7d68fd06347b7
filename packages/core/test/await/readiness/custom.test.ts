import fc from 'fast-check';
import { expect, test } from 'vitest';
import { expectsStatus, namesGeneration, readStatus } from '../../../src/await/readiness/custom/read-status.js';
import type { KubeObject } from '../../../src/model/object.js';
import { conditions, outcome, type Row, resource, testRows } from './custom-support.js';

const WIDGET = 'Widget.example.com';
const END = '2024-01-01T00:00:00Z';

const CASES: Record<string, Row[]> = {
  [WIDGET]: [
    ['silent', undefined],
    ['silent', { observedGeneration: 2, url: 'https://a' }],
    ['silent', 'Degraded=False'],
    ['silent', { phase: 'Gibbous' }],
    ['silent', { state: 1 }],
    ['silent', { ready: 0, size: 0 }],
    ['silent', undefined, { suspend: true }],

    ['NotObserved', { observedGeneration: 1, ...conditions('Ready=True') }],
    ['NotObserved', { observedGeneration: '1', phase: 'Ready' }],
    ['NotObserved', 'Ready=True@1'],
    ['NotObserved', 'Accepted=True@2 Programmed=True@1'],
    ['NotObserved', 'Stalled=True@1 Ready=False@1'],
    ['ready', { observedGeneration: '7c9f8d', phase: 'Healthy' }],
    ['ready', 'Released=True@1 Ready=True@2'],
    ['ready', 'Stalled=True@1 Ready=True@2'],

    ['failed', 'Stalled=True@2 Ready=False@2'],
    ['ControllerError', 'Stalled=True Ready=False'],
    ['NotReady', 'Ready=False/Creating'],
    ['NotReady', 'Ready=Unknown'],
    ['ControllerError', 'Ready=False/InstallFailed'],
    ['ControllerError', 'Ready=True Degraded=True'],
    ['ControllerError', 'Ready=True Synced=False/ReconcileError'],
    ['ControllerError', 'Available=True Progressing=False/ProgressDeadlineExceeded'],
    ['ControllerError', 'NotReady=True'],
    ['Reconciling', 'Ready=True Reconciling=True'],
    ['Reconciling', 'Progressing=True/ReplicaSetUpdated Available=True'],
    ['ready', 'Available=True Progressing=True/NewReplicaSetAvailable'],
    ['ready', 'Ready=True Warning=True Upgradeable=False BackupReady=False'],
    ['ready', 'example.com/database-ready=True NoErrors=True CacheReady=False/Disabled'],
    ['NotReady', 'DatabaseReady=True CacheReady=False'],
    ['Reconciling', 'Launched=True'],
    ['ready', { ingress: [conditions('Admitted=True')] }],
    ['ready', 'Ready=True ErrorFree=True'],
    ['Reconciling', { conditions: [{ type: 'Running', status: 'True', message: 'Running reconciliation' }] }],
    ['Reconciling', { replicas: 1, updatedReplicas: 1 }],
    ['ControllerError', { phase: 'Ready', storage: { health: 'HEALTH_ERR' } }],
    ['ready', { phase: 'Ready', lastBackup: { state: 'Failed' } }],
    ['ready', 'Solved=True/Success'],
    ['NotReady', 'Gibbous=True'],
    ['ready', { conditions: { Ready: { status: true } } }],
    ['ready', 'Ready=False Failed=True Ready=True'],
    ['NotReady', 'Ready=True Ready=False'],
    ['ready', { state: 'ready', ...conditions('error=True initializing=True ready=True') }],

    ['ready', { phase: 'RUNNING' }],
    ['ready', { health: { status: 'green' } }],
    ['ready', { clusterStatus: 'UpgradeComplete' }],
    ['Reconciling', { phase: 'RunningMigrations' }],
    ['Reconciling', { state: 'DEPLOYED_NOT_READY' }],
    ['Reconciling', { phase: 'Provisioning', ...conditions('Ready=True') }],
    ['Reconciling', { phase: 'Bound', lastOperationStatus: 'InProgress' }],
    ['ControllerError', { phase: 'Failed', completionTime: END, observedGeneration: 2 }],
    ['ControllerError', { phase: 'Ready', health: 'red' }],
    ['ControllerError', { errors: ['no such bucket'] }],
    ['ready', { phase: 'Ready', lastError: 'long ago', desiredState: 'Stopped' }],
    ['NotReady', { ready: false }],
    ['NotReady', { state: 2, reason: 'no such upstream' }],

    ['ready', { replicas: 2, readyReplicas: 2 }],
    ['ready', { readyReplicas: 0 }, { replicas: 0 }],
    ['Reconciling', { replicas: 2, readyReplicas: 2 }, { replicas: 3 }],
    ['Reconciling', { replicas: 2, updatedReplicas: 1, ...conditions('Available=True') }],
    ['Reconciling', { racks: { a: { members: 1, readyMembers: 1 }, b: { members: 1, readyMembers: 0 } } }],
    ['ControllerError', { tasks: [{ state: 'FAILED' }], ...conditions('Ready=True') }],
    ['ready', { backups: [{ state: 'FAILED' }], ...conditions('Ready=True') }],
    ['NotReady', { ancestors: [conditions('Accepted=True@2'), conditions('Accepted=False@2')] }],
    ['ready', { ancestors: [conditions('Accepted=True@2'), conditions('Accepted=False@1')] }],
    ['NotObserved', { ancestors: [conditions('Accepted=True@1')] }],

    // What is said of this generation outranks what is stale, but never makes it ready.
    ['ControllerError', conditions('Ready=False/BuildFailed@2', { observedGeneration: 1 })],
    ['ControllerError', conditions('Ready=True@1 Degraded=True@2', { observedGeneration: -1 })],
    ['ControllerError', 'Programmed=True@1 Accepted=False/Invalid@2'],
    ['ControllerError', { observedGeneration: 1, ancestors: [conditions('Accepted=False/Invalid@2')] }],
    ['failed', conditions('Stalled=True@2 Ready=False@2', { observedGeneration: 1 })],
    ['NotObserved', conditions('Ready=True@2', { observedGeneration: 1 })],
    ['NotObserved', conditions('Ready=False/BuildFailed@1', { observedGeneration: 1 })],
    ['NotObserved', conditions('Stalled=True Ready=False/BuildFailed', { observedGeneration: 1 })],
    ['ControllerError', conditions('Stalled=True', { observedGeneration: 1, lastAttemptedGeneration: 2 })],
    ['ControllerError', { observedGeneration: -1, phase: 'Failed' }, {}, { generation: 1 }],
    ['ControllerError', { lastAppliedGeneration: 1, phase: 'Failed' }],
    ['NotObserved', { lastAppliedGeneration: 1, phase: 'Ready' }],
    ['NotObserved', 'Configured=True@2 Deployed=True@1'],
    ['ready', 'Created=True@1 Deployed=True@2'],

    // A healthy value beside an unhealthy one, and a similar case that is harmless.
    ['ControllerError', 'Ready=True Deployed=False/ApplyFailed'],
    ['ready', 'Ready=True MetricsReady=False/ApplyFailed'],
    ['NotReady', 'Available=True WorkersReady=False'],
    ['ready', 'Available=True WorkersReady=False/NotRequired'],
    ['NotReady', 'Ready=True Deployed=False/InProgress'],
    ['ControllerError', 'Ready=True/PartiallyDegraded'],
    ['ready', 'Ready=True/NoErrorsFound Throttled=False/LimitNotExceeded'],
    ['ready', 'Available=True/Reconciling'],
    [
      'ready',
      {
        conditions: [
          { type: 'Ready', status: 'True' },
          { type: 'Active', status: 'False', reason: 'TimedOut', severity: 'Info' },
        ],
      },
    ],
    ['ControllerError', { phase: 'Ready', conditions: [{ type: 'SyncError', message: 'no' }] }],
    ['NotReady', 'Available=True Progressing=Unknown'],
    ['NotReady', 'Configured=True Gibbous=False/Pending'],
    ['silent', 'Configured=True Gibbous=False'],
    ['silent', conditions('Configured=True', { phase: 'Gibbous' })],
    ['ready', 'Ready=True Gibbous=False'],
    ['ControllerError', conditions('Ready=True', { syncError: 'refused' })],
    ['ready', conditions('Ready=True', { lastSyncError: 'refused', error: '', errors: [], failures: 3 })],
    ['ControllerError', { phase: 'Running', message: 'failed to mount' }],
    ['NotReady', conditions('Ready=True', { failedNodes: ['a'] })],
    ['ready', conditions('Complete=True', { failedPods: 1 })],
    ['Reconciling', { phase: 'Ready', totalShards: 3, shardsReady: 2 }],
    ['ready', { phase: 'Ready', total: 9, updated: 0, bytesTotal: 9, bytesAvailable: 2 }],
    ['NotReady', { phase: 'Running', members: [{ ready: true }, { ready: false }] }],
    ['ready', { phase: 'Running', proxy: { ready: false }, cache: { enabled: false, state: 'Pending' } }],
    ['ControllerError', conditions('Ready=True', { zones: { a: conditions('Ready=False/ApplyFailed') } })],
    ['ready', conditions('Ready=True', { peers: [{ state: 'Pending' }], backupStatus: 'Failed' })],
    ['Reconciling', 'Synced=True', { compositionRef: { name: 'a' } }],

    ['suspended', 'Ready=True Paused=True'],
    ['suspended', 'Ready=True@1', { suspend: true }],
    ['suspended', 'Ready=True', { paused: true }],
    ['ready', 'Ready=True@2', { suspend: true }],
  ],
  'TaskRun.example.com': [
    ['failed', { completionTime: END, ...conditions('Succeeded=False@2') }],
    ['NotReady', 'Succeeded=False@2'],
    ['Reconciling', { phase: 'Running' }],
    ['Reconciling', 'Created=True Running=True'],
    ['ready', 'Created=True Running=False Succeeded=True'],
    ['ready', conditions('Succeeded=True', { retriesStatus: [{ state: 'Failed' }] })],
  ],
  'Rollout.argoproj.io': [
    ['ready', { observedGeneration: '2', phase: 'Healthy' }],
    ['failed', { observedGeneration: '2', phase: 'Degraded', abort: true }],
    ['NotObserved', { observedGeneration: '1', phase: 'Degraded', abort: true }],
    ['ControllerError', { observedGeneration: '2', phase: 'Degraded' }],
    [
      'suspended',
      { pauseConditions: [{ reason: 'CanaryPauseStep' }] },
      { strategy: { canary: { steps: [{ pause: {} }] } } },
    ],
    [
      'Reconciling',
      { pauseConditions: [{ reason: 'CanaryPauseStep' }] },
      { strategy: { canary: { steps: [{ pause: { duration: '1m' } }] } } },
    ],
    ['Reconciling', { availableReplicas: 1, updatedReplicas: 1, stableRS: 'a', currentPodHash: 'b' }],
    ['ready', { availableReplicas: 1, updatedReplicas: 1, stableRS: 'b', currentPodHash: 'b' }],
  ],
  'Workflow.argoproj.io': [
    ['Reconciling', { phase: 'Running' }],
    ['failed', { phase: 'Error' }],
  ],
  'HelmRepository.source.toolkit.fluxcd.io': [
    ['ready', {}, { type: 'oci' }],
    ['NotObserved', { observedGeneration: -1 }],
  ],
  'Canary.flagger.app': [
    ['ready', { phase: 'Initialized' }],
    ['ControllerError', { phase: 'Failed' }],
  ],
  'Certificate.cert-manager.io': [['ControllerError', 'Ready=True Issuing=False/Failed']],
  'CertificateRequest.cert-manager.io': [
    ['Reconciling', 'Approved=True'],
    ['failed', 'Denied=True'],
  ],
  'ScaledObject.keda.sh': [
    ['ready', 'Ready=True Active=False Fallback=False'],
    ['ControllerError', 'Ready=True Fallback=True'],
  ],
  'Gateway.gateway.networking.k8s.io': [
    ['Reconciling', 'Accepted=True'],
    ['ControllerError', { ...conditions('Programmed=True'), listeners: [conditions('Conflicted=True')] }],
  ],
  'HTTPRoute.gateway.networking.k8s.io': [
    [
      'ready',
      { parents: [{ parentRef: { name: 'a' }, ...conditions('Accepted=True') }] },
      { parentRefs: [{ name: 'a' }] },
    ],
    [
      'NotReady',
      { parents: [{ parentRef: { name: 'a' }, ...conditions('Accepted=True') }] },
      { parentRefs: [{ name: 'a' }, { name: 'b' }] },
    ],
  ],
  'ServiceMonitor.monitoring.coreos.com': [['ready', undefined]],
  'Cluster.postgresql.cnpg.io': [
    ['ready', { phase: 'Cluster in healthy state', ...conditions('Ready=True ContinuousArchiving=False') }],
    ['NotReady', { phase: 'Switchover', ...conditions('Ready=True') }],
  ],
  'RabbitmqCluster.rabbitmq.com': [['Reconciling', 'ReconcileSuccess=True']],
  'Bucket.s3.aws.upbound.io': [
    ['Reconciling', 'Synced=True', { forProvider: {} }],
    ['suspended', 'Ready=True Synced=False/ReconcilePaused'],
  ],
  'Bucket.s3.services.k8s.aws': [
    ['ready', 'ACK.ResourceSynced=True'],
    ['ControllerError', 'ACK.Terminal=True'],
  ],
  'CloneSet.apps.kruise.io': [
    ['Reconciling', { observedGeneration: 2, replicas: 2 }, { replicas: 2 }],
    [
      'ready',
      { observedGeneration: 2, availableReplicas: 4, updatedReadyReplicas: 2 },
      { replicas: 4, updateStrategy: { partition: '50%' } },
    ],
  ],
  'VolumeSnapshot.snapshot.storage.k8s.io': [['ControllerError', { readyToUse: false, error: { message: 'busy' } }]],
};

testRows(CASES);

test('a failure that names no generation is fatal only while there has been one generation', () => {
  expect(outcome(resource('Bucket.s3.services.k8s.aws', 'ACK.Terminal=True', {}, { generation: 1 }))).toBe('failed');
});

test('a pause that Kueue will lift does not count as suspended', () => {
  const labels = { 'kueue.x-k8s.io/queue-name': 'gpu' };
  expect(outcome(resource(WIDGET, 'Suspended=True', { suspend: true }, { labels }))).toBe('Reconciling');
});

test("a finding carries the controller's words and a command to look further", () => {
  const status = { conditions: [{ type: 'Ready', status: 'False', reason: 'Creating', message: 'no\naddress yet' }] };
  expect(readStatus(resource(WIDGET, status))?.findings).toEqual([
    {
      reason: 'NotReady',
      severity: 'slow',
      message: 'Ready is False (Creating): no address yet',
      hint: { verb: 'describe', object: { type: 'widget.example.com', name: 'a' }, flags: ['-n', 'shop'] },
    },
  ]);
});

test.each([
  [WIDGET, false],
  ['Certificate.cert-manager.io', true],
  ['Kustomization.kustomize.toolkit.fluxcd.io', true],
  ['ServiceMonitor.monitoring.coreos.com', false],
  ['SealedSecret.bitnami.com', false],
])('whether %s must report is %s', (type, expected) => {
  expect(expectsStatus(resource(type, undefined))).toBe(expected);
});

test.each<[unknown, boolean]>([
  [{ observedGeneration: '2' }, true],
  ['Ready=True@2', true],
  [{ parents: [conditions('Accepted=True@2')] }, true],
  ['Ready=True', false],
  [{ observedGeneration: '7c9f8d' }, false],
])('whether %j names a generation is %s', (status, expected) => {
  expect(namesGeneration(resource(WIDGET, status))).toBe(expected);
});

const MORE_TYPES =
  `Application.argoproj.io Cluster.postgresql.cnpg.io Database.postgresql.cnpg.io Sidecar.networking.istio.io
  DeploymentConfig.apps.openshift.io ExternalSecret.external-secrets.io Any.constraints.gatekeeper.sh
  Upstream.gloo.solo.io`.split(/\s+/);

test('no JSON makes a rule throw', () => {
  const key = fc.constantFrom(
    ...`conditions type status reason message phase state health ready replicas readyReplicas observedGeneration parents
    parentRefs listeners error pauseConditions strategy canary steps updateStrategy partition paused name generation
    sync comparedTo source sources operationState byPod statuses validationMessages parentRef
    lastTransitionTime toString constructor __proto__`.split(/\s+/),
  );
  const word = fc.constantFrom('Ready', 'True', 'False', 'Stalled', 'Failed', 'constructor', '1/2', '50%');
  const { json } = fc.letrec<{ json: unknown }>((tie) => ({
    json: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(word, fc.jsonValue({ maxDepth: 0 }), fc.bigInt()),
      fc.array(tie('json'), { maxLength: 3 }),
      fc.dictionary(key, tie('json'), { maxKeys: 6 }),
    ),
  }));
  const map = fc.oneof(json, fc.dictionary(key, json));
  fc.assert(
    fc.property(
      fc.constantFrom(...Object.keys(CASES), ...MORE_TYPES),
      map,
      map,
      map,
      (type, status, spec, metadata) => {
        const object = { ...resource(type, undefined), status, spec, metadata } as KubeObject;
        expectsStatus(object);
        namesGeneration(object);
        expect(readStatus(object)?.message).not.toBe('');
      },
    ),
    { seed: 20_240_611, numRuns: 500 },
  );
});
