import { describe, expect, test } from 'vitest';
import { conditions as c, outcome, resource } from './custom-support.js';

const pods = (replicas: number, readyReplicas: number, updatedReplicas = replicas) => ({
  replicas,
  readyReplicas,
  updatedReplicas,
});
const vertices = (health: string) => c(`Configured=True Deployed=True VerticesHealthy=${health}`, { phase: 'Running' });
const machines = (ready: number, degraded = 0) => ({
  machineCount: 3,
  readyMachineCount: ready,
  updatedMachineCount: ready,
  degradedMachineCount: degraded,
});
const database = (reconciled: number, healthy = true) => ({
  generations: { reconciled },
  health: { available: true, healthy },
});
const tenant = (currentState: string, healthStatus: string) => ({ currentState, healthStatus });
const bundle = (readyClusters: number, summary: object) => ({ readyClusters, desiredReadyClusters: 2, summary });

/**
 * Statuses put together from each operator's API types, and model-labelled. They are judged under a group that has no
 * rule, so they test the generic rule alone.
 */
const SAMPLES: Record<string, { kind?: string; healthy: unknown[]; unhealthy: unknown[] }> = {
  'CrunchyData/postgres-operator': {
    healthy: [c('ProxyAvailable=True', { instances: [pods(2, 2)], proxy: { pgBouncer: pods(1, 1) } })],
    unhealthy: [
      c('ProxyAvailable=True', { instances: [pods(2, 1)] }),
      c('ProxyAvailable=True', { instances: [{ replicas: 2, updatedReplicas: 2 }] }),
      c('ProxyAvailable=True', { instances: [pods(2, 2, 1)] }),
      'ProxyAvailable=True PersistentVolumeResizing=True',
      'ProxyAvailable=True Progressing=False/Paused',
    ],
  },
  'zalando/postgres-operator': {
    healthy: [{ PostgresClusterStatus: 'Running' }],
    unhealthy: ['Creating', 'SyncFailed', 'Invalid'].map((word) => ({ PostgresClusterStatus: word })),
  },
  'k8ssandra/cass-operator': {
    healthy: [
      c('Ready=True Stopped=False RollingRestart=False Valid=True Decommission=False', {
        cassandraOperatorProgress: 'Ready',
      }),
    ],
    unhealthy: [
      c('Ready=True', { cassandraOperatorProgress: 'Updating' }),
      ...['RollingRestart', 'ReplacingNodes', 'ResizingVolumes', 'Resuming', 'RequiresUpdate', 'ScalingUp'].map(
        (type) => `Ready=True ${type}=True`,
      ),
      'Ready=True Valid=False',
    ],
  },
  'scylladb/scylla-operator': {
    healthy: [c('Available=True Progressing=False Degraded=False', { racks: [{ nodes: 3, readyNodes: 3 }] })],
    unhealthy: [
      'Available=True Progressing=True Degraded=False',
      { racks: { a: c('MemberReplacing=True', { members: 3, readyMembers: 3 }) } },
      c('Available=True', { nodes: 3, readyNodes: 3, updatedNodes: 1 }),
    ],
  },
  'FoundationDB/fdb-kubernetes-operator': {
    healthy: [{ ...database(2), configured: true, desiredProcessGroups: 9, reconciledProcessGroups: 9 }],
    unhealthy: [
      database(1),
      database(2, false),
      { ...database(2), desiredProcessGroups: 9, reconciledProcessGroups: 7 },
      { ...database(2), hasIncorrectConfigMap: true },
      { ...database(2), needsNewCoordinators: true },
    ],
  },
  'OT-CONTAINER-KIT/redis-operator': {
    healthy: [{ state: 'Ready', readyLeaderReplicas: 3, readyFollowerReplicas: 3 }],
    unhealthy: [{ state: 'Bootstrap', readyLeaderReplicas: 3 }],
  },
  'opensearch-project/opensearch-k8s-operator': {
    healthy: [{ phase: 'RUNNING', health: 'green', initialized: true, availableNodes: 3 }],
    unhealthy: [
      { phase: 'RUNNING', health: 'unknown' },
      { phase: 'RUNNING', health: 'green', componentsStatus: [{ component: 'Upgrader', status: 'Upgrading' }] },
    ],
  },
  'pingcap/tidb-operator': {
    healthy: ['Ready=True Synced=True Running=True Suspended=False'],
    unhealthy: ['Ready=True Synced=False', 'Ready=True Synced=True ModeSwitching=True'],
  },
  'minio/operator': {
    healthy: [{ ...tenant('Initialized', 'green'), drivesOnline: 4, provisionedUsers: false }],
    unhealthy: [
      tenant('Initialized', 'red'),
      tenant('Updating MinIO Version', 'green'),
      tenant('Tenant credentials are not set properly', 'green'),
    ],
  },
  'rook/rook': {
    healthy: [c('Ready=True/ClusterCreated', { phase: 'Ready', state: 'Created', ceph: { health: 'HEALTH_OK' } })],
    unhealthy: [
      { phase: 'Ready', ceph: { health: 'HEALTH_ERR' } },
      { phase: 'Ready', ceph: { health: 'HEALTH_WARN' } },
      c('Ready=True Progressing=True', { phase: 'Progressing' }),
    ],
  },
  'longhorn/longhorn-manager': {
    healthy: [c('Scheduled=True Restore=False TooManySnapshots=False', { state: 'attached', robustness: 'healthy' })],
    unhealthy: [
      { state: 'attached', robustness: 'degraded' },
      { state: 'attached', robustness: 'healthy', expansionRequired: true },
      c('Scheduled=True WaitForBackingImage=True', { state: 'attached' }),
    ],
  },
  'banzaicloud/koperator': {
    healthy: [{ state: 'ClusterRunning', brokersState: { 0: { configurationState: 'ConfigInSync' } } }],
    unhealthy: [
      { state: 'ClusterRollingUpgrading' },
      { state: 'ClusterRunning', brokersState: { 0: { configurationState: 'ConfigOutOfSync' } } },
    ],
  },
  'numaproj/numaflow': {
    healthy: [vertices('True')],
    unhealthy: [
      vertices('False/Progressing'),
      vertices('Unknown'),
      { ...vertices('True'), desiredReplicas: 3, ...pods(3, 3, 1) },
    ],
  },
  'argoproj/argo-events': {
    healthy: ['Configured=True Deployed=True'],
    unhealthy: ['Configured=True Deployed=False/JetStreamServiceFailed', 'SourcesProvided=True Deployed=Unknown'],
  },
  'ray-project/kuberay': {
    healthy: [
      c('HeadPodReady=True RayClusterProvisioned=True RayClusterSuspended=False', {
        state: 'ready',
        desiredWorkerReplicas: 2,
        readyWorkerReplicas: 2,
        maxWorkerReplicas: 9,
      }),
    ],
    unhealthy: [
      { state: 'ready', desiredWorkerReplicas: 2, readyWorkerReplicas: 1 },
      'HeadPodReady=True RayClusterProvisioned=True RayClusterSuspending=True',
      'HeadPodReady=True ReplicaFailure=True',
      'Ready=True UpgradeInProgress=True',
    ],
  },
  'ray-project/kuberay, a job': {
    kind: 'TrainingJob',
    healthy: [{ jobStatus: 'SUCCEEDED', jobDeploymentStatus: 'Complete', succeeded: 1, failed: 1 }],
    unhealthy: [
      { jobStatus: 'RUNNING', jobDeploymentStatus: 'Running' },
      { jobStatus: 'FAILED', jobDeploymentStatus: 'Complete' },
    ],
  },
  'kubernetes-sigs/lws': {
    healthy: [c('Available=True/AllGroupsReady Progressing=False UpdateInProgress=False', pods(2, 2))],
    unhealthy: [c('Available=True', pods(2, 2, 1)), 'Available=False Progressing=True'],
  },
  'kubernetes-sigs/kueue': {
    healthy: ['Active=True/Ready', 'QuotaReserved=True Admitted=True Finished=True/Succeeded'],
    unhealthy: [
      'Active=False/FlavorNotFound',
      'QuotaReserved=True Admitted=True Finished=True/Failed',
      'QuotaReserved=True Admitted=True Evicted=True/Preempted',
    ],
  },
  'hashicorp/vault-secrets-operator': {
    healthy: [c('Ready=True', { lastGeneration: 2 }), { valid: true, error: '' }],
    unhealthy: [c('Ready=True', { lastGeneration: 1 }), { valid: false }, { valid: false, error: 'no such role' }],
  },
  'carvel-dev/kapp-controller': {
    healthy: [c('ReconcileSucceeded=True', { consecutiveReconcileSuccesses: 4, deploy: { finished: true } })],
    unhealthy: [c('ReconcileFailed=True', { consecutiveReconcileFailures: 2 }), 'Reconciling=True'],
  },
  'rancher/fleet': {
    healthy: [c('Ready=True Stalled=False', bundle(2, { ready: 2, desiredReady: 2 }))],
    unhealthy: [
      c('Ready=True', bundle(1, {})),
      c('Ready=True', bundle(2, { ready: 1, desiredReady: 2, waitApplied: 1 })),
      c('Ready=True', { gitJobStatus: 'Failed' }),
      'Ready=True Processed=False/Error',
    ],
  },
  'metal3-io/baremetal-operator': {
    healthy: [{ operationalStatus: 'OK', errorCount: 0, errorMessage: '', provisioning: { state: 'provisioned' } }],
    unhealthy: [
      { operationalStatus: 'OK', provisioning: { state: 'provisioning' } },
      { operationalStatus: 'OK', provisioning: { state: 'inspecting' } },
      { operationalStatus: 'error', errorCount: 3, errorMessage: 'no power' },
    ],
  },
  'openshift/api, a pool of machines': {
    healthy: [c('Updated=True Updating=False Degraded=False', machines(3))],
    unhealthy: [
      c('Updated=False Updating=True', machines(1)),
      c('Updated=True Updating=False', machines(2)),
      c('Updated=True Building=True', machines(3)),
      c('Updated=True BuildInterrupted=True', machines(3)),
    ],
  },
  'openshift/hive': {
    healthy: ['Ready=True/Running Hibernating=False Unreachable=False ProvisionFailed=False ProvisionStopped=False'],
    unhealthy: ['MachineSetsGenerated=True Synced=True NotEnoughReplicas=True', 'Ready=True Hibernating=True'],
  },
  'operator-framework/api': {
    healthy: [c('CatalogSourcesUnhealthy=False', { state: 'AtLatestKnown' })],
    unhealthy: [
      { state: 'UpgradeAvailable' },
      c('InstallPlanPending=True', { state: 'UpgradePending' }),
      { phase: 'RequiresApproval' },
      c('ResolutionFailed=True', { state: 'AtLatestKnown' }),
    ],
  },
  'DataDog/datadog-operator': {
    healthy: [
      c('Created=True Active=True', { monitorState: 'OK', monitorStateSyncStatus: 'OK' }),
      c('Created=True Active=True', { monitorState: 'No Data', monitorStateSyncStatus: 'OK' }),
      'Active=False Valid=True Updated=True Error=False',
    ],
    unhealthy: [
      c('Created=True Active=True', { monitorStateSyncStatus: 'error updating monitor' }),
      'Active=True Valid=False Error=True',
      c('Created=True', { agent: { desired: 3, ready: 3, upToDate: 1 } }),
    ],
  },
  'k8up-io/k8up': {
    kind: 'DiskBackup',
    healthy: ['Ready=True Progressing=False/Finished Completed=True/Succeeded'],
    unhealthy: ['Ready=True Progressing=True/Started', 'Ready=True Progressing=False/Finished Completed=True/Failed'],
  },
  'vmware-tanzu/velero': {
    kind: 'DiskBackup',
    healthy: [{ phase: 'Completed', warnings: 2 }],
    unhealthy: ['ReadyToStart', 'Accepted', 'PartiallyFailed', 'Finalizing'].map((phase) => ({ phase })),
  },
  'fluxcd/helm-controller': {
    healthy: ['Released=True TestSuccess=False/TestFailed Ready=True Drifted=False/NoDriftDetected'],
    unhealthy: ['Released=False/UpgradeFailed Ready=False/UpgradeFailed Remediated=True/RollbackSucceeded'],
  },
  'grafana/grafana-operator': {
    healthy: ['DashboardSynchronized=True/ApplySuccessful', { stage: 'complete', stageStatus: 'success' }],
    unhealthy: [
      'DashboardSynchronized=False/ApplyFailed',
      'DashboardSynchronized=True NoMatchingInstance=True/EmptyAPIReply',
      'DashboardSynchronized=True InvalidSpec=True',
    ],
  },
  'openkruise/kruise, sidecars and images': {
    healthy: [{ matchedPods: 3, readyPods: 3, updatedPods: 3 }],
    unhealthy: [
      { matchedPods: 3, readyPods: 3, updatedPods: 1 },
      { desired: 3, succeeded: 2, failed: 1, failedNodes: ['a'] },
    ],
  },
};

describe.each(Object.entries(SAMPLES))('a status like that of %s', (_, { kind = 'Widget', healthy, unhealthy }) => {
  const judge = (status: unknown): string => outcome(resource(`${kind}.example.com`, status));
  test.each(healthy.map((each) => [each]))('healthy: %j', (status) => {
    expect(judge(status)).toMatch(/^(?:ready|silent)$/);
  });
  test.each(unhealthy.map((each) => [each]))('unhealthy: %j', (status) => {
    expect(judge(status)).not.toBe('ready');
  });
});
