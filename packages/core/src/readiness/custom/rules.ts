import { textOf } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import { groupOf } from '../../model/object.js';
import { mapsOf, type Subject } from './generic.js';
import { argoRollout, argoRolloutCounts, kruiseRollout, kruiseWorkload } from './rollouts.js';
import { field, MAY_BE_SILENT, needs, REPORTS, type Rule, STATIC, when } from './rule.js';
import type { Sign } from './sign.js';

/** A parent that does not exist, or has no controller, writes no entry at all. */
function everyParentAnswers({ spec, status }: Subject): Sign | undefined {
  const answered = mapsOf(status.parents).map((each) => valueAt(each, 'parentRef', 'name'));
  const silent = mapsOf(spec.parentRefs).find(({ name }) => !answered.includes(name));
  return silent && { tone: 'unmet', text: `parent ${textOf(silent.name)} has not accepted the route` };
}

const READY: Rule = { checks: [needs('Ready')] };
const ARGO_RUN: Rule = {
  runsOnce: true,
  checks: [
    field('phase', {
      Succeeded: 'good',
      Successful: 'good',
      Failed: 'runFailed',
      Error: 'runFailed',
      Inconclusive: 'paused',
    }),
    ({ spec }) => (spec.suspend === true ? { tone: 'paused', text: 'spec.suspend is true' } : undefined),
    field('phase', { '*': 'busy' }),
  ],
};

/** Kinds, or `*` for the rest, by API group. A group that starts with a dot covers those that end with it. */
const RULES: Readonly<Record<string, Readonly<Record<string, Rule>>>> = {
  'argoproj.io': {
    Rollout: {
      checks: [
        argoRollout,
        field('phase', { Healthy: 'good', Degraded: 'trouble', '*': 'busy' }),
        when('InvalidSpec', 'True', 'trouble'),
        when('Progressing', 'False', 'trouble'),
        argoRolloutCounts,
      ],
    },
    'Workflow AnalysisRun Experiment': ARGO_RUN,
    'WorkflowTemplate ClusterWorkflowTemplate AnalysisTemplate ClusterAnalysisTemplate': STATIC,
    CronWorkflow: { mayBeSilent: true, checks: [when('SpecError', 'True', 'trouble')] },
  },
  'source.toolkit.fluxcd.io': { HelmRepository: { isStatic: ({ spec }) => spec.type === 'oci' } },
  'notification.toolkit.fluxcd.io': {
    'Alert Provider': { isStatic: ({ apiVersion }) => !/v1beta[12]$/.test(apiVersion) },
  },
  '.toolkit.fluxcd.io': { '*': READY },
  'flagger.app': {
    // Failed stays until Flagger notices the next revision, so it may not be about this one.
    Canary: {
      checks: [field('phase', { Initialized: 'good', Succeeded: 'good', Failed: 'trouble', '*': 'busy' })],
    },
    'MetricTemplate AlertProvider': STATIC,
  },
  'cert-manager.io': {
    CertificateRequest: {
      runsOnce: true,
      checks: [when('Denied', 'True', 'runFailed'), when('Ready', 'False', 'runFailed', 'Failed'), needs('Ready')],
    },
    // A failed renewal leaves Ready true for as long as the old certificate lasts.
    '*': { checks: [when('Issuing', 'False', 'trouble', 'Failed'), needs('Ready')] },
  },
  'external-secrets.io': { '*': REPORTS },
  'generators.external-secrets.io': { '*': STATIC },
  'bitnami.com': { SealedSecret: MAY_BE_SILENT },
  'keda.sh': {
    'ScaledObject ScaledJob': { checks: [when('Fallback', 'True', 'trouble'), needs('Ready')] },
    'TriggerAuthentication ClusterTriggerAuthentication': STATIC,
  },
  'eventing.knative.dev': { EventType: MAY_BE_SILENT },
  '.internal.knative.dev': { '*': MAY_BE_SILENT },
  '.knative.dev': { '*': READY },
  'gateway.networking.k8s.io': {
    ReferenceGrant: STATIC,
    GatewayClass: REPORTS,
    Gateway: { checks: [needs('Programmed')] },
    'HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute': {
      isStatic: ({ spec, status }) => mapsOf(spec.parentRefs).length + mapsOf(status.parents).length === 0,
      checks: [everyParentAnswers],
    },
    BackendTLSPolicy: REPORTS,
  },
  'monitoring.coreos.com': {
    'Prometheus PrometheusAgent Alertmanager ThanosRuler': REPORTS,
    'ServiceMonitor PodMonitor Probe PrometheusRule ScrapeConfig AlertmanagerConfig': {
      isStatic: ({ status }) => mapsOf(status.bindings).length === 0,
    },
  },
  'kafka.strimzi.io': {
    KafkaNodePool: MAY_BE_SILENT,
    KafkaRebalance: { checks: [when('ProposalReady', 'True', 'paused'), when('Rebalancing', 'True', 'busy')] },
    '*': REPORTS,
  },
  'postgresql.cnpg.io': {
    Cluster: {
      checks: [
        when('cnpg.io/hibernation', 'True', 'paused'),
        ({ metadata }) =>
          valueAt(metadata, 'annotations', 'cnpg.io/reconciliationLoop') === 'disabled'
            ? { tone: 'paused', text: 'its reconciliation loop is disabled' }
            : undefined,
        // Its phases are sentences, and Ready lags behind them.
        field('phase', { 'Cluster in healthy state': undefined, 'Waiting for user action': 'paused', '*': 'unmet' }),
      ],
      ignores: ['LastBackupSucceeded'],
    },
    Backup: { runsOnce: true, checks: [field('phase', { failed: 'runFailed' })] },
    'ImageCatalog ClusterImageCatalog ScheduledBackup': STATIC,
  },
  'autoscaling.k8s.elastic.co': { '*': MAY_BE_SILENT },
  '.k8s.elastic.co': { '*': REPORTS },
  'rabbitmq.com': {
    RabbitmqCluster: { checks: [needs('AllReplicasReady', 'ClusterAvailable')] },
    '*': REPORTS,
  },
  'pkg.crossplane.io': {
    'Provider Configuration Function': { checks: [needs('Installed', 'Healthy')] },
    'DeploymentRuntimeConfig ControllerConfig ImageConfig': STATIC,
    '*': MAY_BE_SILENT,
  },
  'apiextensions.crossplane.io': {
    CompositeResourceDefinition: { checks: [needs('Established')] },
    'Composition EnvironmentConfig': STATIC,
    '*': MAY_BE_SILENT,
  },
  '.crossplane.io .upbound.io': {
    'ProviderConfig ClusterProviderConfig ProviderConfigUsage StoreConfig': {
      isStatic: ({ status }) => !status.conditions,
    },
    '*': {
      covers: ({ spec }) => spec.forProvider !== undefined,
      checks: [when('Synced', 'False', 'paused', 'ReconcilePaused'), needs('Ready')],
    },
  },
  '.cnrm.cloud.google.com': { '*': REPORTS },
  '.services.k8s.aws': {
    '*': {
      checks: [
        when('ACK.Terminal', 'True', 'stalled'),
        when('ACK.Recoverable', 'True', 'trouble'),
        needs('ACK.ResourceSynced'),
      ],
    },
  },
  'cluster.x-k8s.io': {
    'Cluster Machine MachineSet MachineDeployment MachinePool MachineHealthCheck': REPORTS,
  },
  'controlplane.cluster.x-k8s.io': { KubeadmControlPlane: REPORTS },
  'karpenter.sh': { 'NodePool NodeClaim': READY },
  'karpenter.k8s.aws': { EC2NodeClass: READY },
  'apps.kruise.io': {
    // Their fault conditions can outlast the fault, so the counts decide.
    'CloneSet StatefulSet DaemonSet': { checks: [kruiseWorkload] },
    BroadcastJob: { runsOnce: true, checks: [field('phase', { failed: 'runFailed' })] },
    AdvancedCronJob: STATIC,
  },
  'rollouts.kruise.io': { Rollout: { checks: [kruiseRollout] } },
  'snapshot.storage.k8s.io': { 'VolumeSnapshot VolumeSnapshotContent': REPORTS, VolumeSnapshotClass: STATIC },
};

const ENTRIES = Object.entries(RULES).flatMap(([groups, byKind]) =>
  groups
    .split(' ')
    .flatMap((group) => Object.entries(byKind).map(([kinds, rule]) => ({ group, kinds: kinds.split(' '), rule }))),
);

/** The first rule that covers a kind. */
export function ruleFor(subject: Subject): Rule | undefined {
  const apiGroup = groupOf(subject.apiVersion);
  return ENTRIES.find(
    ({ group, kinds, rule }) =>
      (group.startsWith('.') ? apiGroup.endsWith(group) : apiGroup === group) &&
      (kinds.includes(subject.kind) || kinds.includes('*')) &&
      (rule.covers?.(subject) ?? true),
  )?.rule;
}
