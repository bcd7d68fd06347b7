import { valueAt } from '../../../model/json.js';
import { application } from './checks/argo-cd.js';
import { POSTGRES_CLUSTER, POSTGRES_OBJECT } from './checks/cloudnative-pg.js';
import { SYNCED_SECRET } from './checks/external-secrets.js';
import { GATEKEEPER } from './checks/gatekeeper.js';
import { argoRollout, argoRolloutCounts, deploymentConfig, kruiseRollout, kruiseWorkload } from './checks/rollouts.js';
import { ROUTE } from './checks/routes.js';
import { analysisError, failedIssuance, glooState, loggingProblems } from './checks/single-checks.js';
import type { CustomResource } from './resource.js';
import {
  ALWAYS_REPORTS,
  awaitConditions,
  byField,
  MAY_BE_SILENT,
  observedIsEnough,
  type StatusCheck,
  type StatusRule,
  whenCondition,
} from './rule.js';

/** Rules by API group and kind. `*` matches any other group or kind, and a group that starts with a dot is a suffix. */
type Table = Readonly<Record<string, Readonly<Record<string, StatusRule>>>>;

function onlyIf(applies: (resource: CustomResource) => unknown, check: StatusCheck): StatusCheck {
  return (resource) => (applies(resource) ? check(resource) : undefined);
}

function annotated(name: string): (resource: CustomResource) => boolean {
  return ({ metadata }) => valueAt(metadata, 'annotations', name) === 'true';
}

const READY: StatusRule = { checks: [awaitConditions('Ready')] };

/** Each comment names the upstream source that the rule was checked against. */
export const RULES: Table = {
  'argoproj.io': {
    // argoproj/argo-cd, cmd/argocd/commands/app.go and pkg/apis/application/v1alpha1/types.go.
    Application: { checks: [application] },
    // argoproj/argo-rollouts, utils/rollout/rolloututil.go and rollout/pause.go.
    Rollout: {
      checks: [
        argoRollout,
        byField('phase', { Healthy: 'ready', Degraded: 'error', '*': 'progressing' }),
        whenCondition('InvalidSpec', 'True', 'error'),
        whenCondition('Progressing', 'False', 'error'),
        argoRolloutCounts,
      ],
    },
    // pkg/apis of argoproj/argo-workflows and argoproj/argo-rollouts.
    'Workflow AnalysisRun Experiment': {
      runsOnce: true,
      checks: [
        byField('phase', { Succeeded: 'ready', Successful: 'ready', Failed: 'runFailed', Error: 'runFailed' }),
        byField('phase', { Inconclusive: 'paused' }),
        ({ spec }) => (spec.suspend === true ? { health: 'paused', text: 'spec.suspend is true' } : undefined),
        byField('phase', { '*': 'progressing' }),
      ],
    },
  },
  // fluxcd/source-controller, internal/controller/helmrepository_controller.go.
  'source.toolkit.fluxcd.io': { HelmRepository: { ...READY, isStatic: ({ spec }) => spec.type === 'oci' } },
  // fluxcd/notification-controller, api: they have had no status since v1beta3.
  'notification.toolkit.fluxcd.io': {
    'Alert Provider': { ...READY, isStatic: ({ apiVersion }) => !/v1beta[12]$/.test(apiVersion) },
  },
  // fluxcd/kustomize-controller and fluxcd/helm-controller, internal/controller.
  '.toolkit.fluxcd.io': { '*': READY },
  // fluxcd/flagger, pkg/apis/flagger/v1beta1/status.go. Failed stays until Flagger notices the next revision.
  'flagger.app': {
    Canary: {
      checks: [byField('phase', { Initialized: 'ready', Succeeded: 'ready', Failed: 'error', '*': 'progressing' })],
    },
  },
  // tektoncd/pipeline, docs/pipelineruns.md.
  'tekton.dev': { 'TaskRun PipelineRun': { runsOnce: true } },
  // openshift/openshift-controller-manager, pkg/apps/deploymentconfig/deploymentconfig_controller.go. The generation
  // is observed only once its rollout has ended.
  'apps.openshift.io': { DeploymentConfig: { checks: [deploymentConfig] } },
  // openkruise/kruise, apis/apps. The error conditions can outlast the error, so the counts decide.
  'apps.kruise.io': {
    'CloneSet StatefulSet DaemonSet': { checks: [kruiseWorkload] },
    BroadcastJob: { runsOnce: true, checks: [byField('phase', { failed: 'runFailed' })] },
  },
  // openkruise/rollouts, pkg/controller/rollout/rollout_canary.go.
  'rollouts.kruise.io': { Rollout: { checks: [kruiseRollout, byField('phase', { Initial: 'notReady' })] } },

  'cert-manager.io': {
    // cert-manager/cert-manager, pkg/controller/certificaterequests/util/reporter.go.
    CertificateRequest: {
      runsOnce: true,
      checks: [
        whenCondition('Denied', 'True', 'runFailed'),
        whenCondition('InvalidRequest', 'True', 'runFailed'),
        whenCondition('Ready', 'False', 'runFailed', 'Failed'),
        whenCondition('Ready', 'False', 'runFailed', 'Denied'),
        awaitConditions('Ready'),
      ],
    },
    // pkg/controller/certificates/issuing/issuing_controller.go.
    '*': { checks: [failedIssuance, awaitConditions('Ready')] },
  },
  // cert-manager/cert-manager, pkg/apis/acme: `ready` only means that an order can be finalized.
  'acme.cert-manager.io': {
    'Order Challenge': {
      runsOnce: true,
      checks: [
        byField('state', {
          valid: 'ready',
          invalid: 'runFailed',
          expired: 'runFailed',
          errored: 'runFailed',
          '*': 'progressing',
        }),
      ],
    },
  },
  // external-secrets/external-secrets, pkg/controllers/externalsecret and pkg/controllers/pushsecret.
  'external-secrets.io': { 'ExternalSecret PushSecret': SYNCED_SECRET, '*': ALWAYS_REPORTS },
  // bitnami-labs/sealed-secrets: its flag --update-status can turn the status off.
  'bitnami.com': { SealedSecret: MAY_BE_SILENT },

  // kubernetes-sigs/gateway-api, apis/v1. A class that does not support the CRDs' version may still accept.
  'gateway.networking.k8s.io gateway.networking.x-k8s.io': {
    GatewayClass: { ignores: ['SupportedVersion'] },
    'Gateway ListenerSet XListenerSet': { checks: [awaitConditions('Programmed')] },
    'HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute': ROUTE,
    BackendTLSPolicy: ALWAYS_REPORTS,
  },
  // linkerd/linkerd2, policy-controller/k8s/status.
  'policy.linkerd.io': { HTTPRoute: ROUTE },
  // hashicorp/consul-k8s, control-plane/controllers/configentries/configentry_controller.go.
  'consul.hashicorp.com': {
    'ExportedServices IngressGateway Mesh ProxyDefaults SamenessGroup TerminatingGateway': ALWAYS_REPORTS,
    'ServiceDefaults ServiceIntentions ServiceResolver ServiceRouter ServiceSplitter': ALWAYS_REPORTS,
  },
  // projectcontour/contour, internal/status.
  'projectcontour.io': { HTTPProxy: ALWAYS_REPORTS },
  // nginx/kubernetes-ingress, internal/k8s/status.go.
  'k8s.nginx.org': { 'VirtualServer TransportServer': ALWAYS_REPORTS },
  // solo-io/solo-kit, api/v1/status.proto.
  'gloo.solo.io gateway.solo.io enterprise.gloo.solo.io': { '*': { mayBeSilent: true, checks: [glooState] } },
  // kubernetes-sigs/aws-load-balancer-controller, controllers/elbv2/targetgroupbinding_controller.go.
  'elbv2.k8s.aws': { TargetGroupBinding: { checks: [observedIsEnough] } },
  // kubernetes-sigs/external-dns, source/crd.go, which runs only where that source is turned on.
  'externaldns.k8s.io': { DNSEndpoint: { mayBeSilent: true, checks: [observedIsEnough] } },
  // kyverno/kyverno, pkg/controllers/webhook/controller.go.
  'kyverno.io': { 'ClusterPolicy Policy': ALWAYS_REPORTS },
  // open-policy-agent/gatekeeper, apis/status/v1beta1.
  'constraints.gatekeeper.sh templates.gatekeeper.sh mutations.gatekeeper.sh': { '*': GATEKEEPER },
  'config.gatekeeper.sh expansion.gatekeeper.sh externaldata.gatekeeper.sh': {
    '*': { ...GATEKEEPER, mayBeSilent: true },
  },

  // kedacore/keda, apis/keda/v1alpha1/condition_types.go. An idle autoscaler is not an error.
  'keda.sh': {
    'ScaledObject ScaledJob': {
      checks: [whenCondition('Fallback', 'True', 'error'), awaitConditions('Ready')],
      ignores: ['Active', 'HPAActive'],
    },
  },
  // pkg/apis of knative/serving and knative/eventing.
  'eventing.knative.dev': { EventType: MAY_BE_SILENT },
  '.internal.knative.dev': { '*': MAY_BE_SILENT },
  '.knative.dev': { '*': READY },
  // pkg/apis/v1 of kubernetes-sigs/karpenter and aws/karpenter-provider-aws.
  'karpenter.sh': { 'NodePool NodeClaim': READY },
  'karpenter.k8s.aws': { EC2NodeClass: READY },

  // prometheus-operator/prometheus-operator, pkg/apis/monitoring/v1/types.go.
  'monitoring.coreos.com': { 'Prometheus PrometheusAgent Alertmanager ThanosRuler': ALWAYS_REPORTS },
  // VictoriaMetrics/operator, api/operator/v1beta1: `ignored` is a rule or scrape that nothing selects.
  'operator.victoriametrics.com': {
    '*': { mayBeSilent: true, checks: [byField('updateStatus', { ignored: 'ready' })] },
  },
  // kube-logging/logging-operator, pkg/resources/model.
  'logging.banzaicloud.io': {
    'Flow ClusterFlow Output ClusterOutput': { mayBeSilent: true, checks: [loggingProblems] },
  },
  // elastic/cloud-on-k8s, pkg/apis.
  'autoscaling.k8s.elastic.co': { '*': MAY_BE_SILENT },
  '.k8s.elastic.co': { '*': ALWAYS_REPORTS },

  // cloudnative-pg/cloudnative-pg, api/v1: cluster_types.go, backup_types.go and database_funcs.go.
  'postgresql.cnpg.io': {
    Cluster: POSTGRES_CLUSTER,
    'Database DatabaseRole Publication Subscription': POSTGRES_OBJECT,
    Backup: { runsOnce: true, checks: [byField('phase', { failed: 'runFailed', started: 'progressing' })] },
  },
  // strimzi/strimzi-kafka-operator, KafkaRebalanceAssemblyOperator.java and topic-operator.
  'kafka.strimzi.io': {
    KafkaNodePool: { mayBeSilent: true, checks: [observedIsEnough] },
    KafkaRebalance: {
      isStatic: annotated('strimzi.io/rebalance-template'),
      checks: [
        onlyIf(annotated('strimzi.io/rebalance-auto-approval'), whenCondition('ProposalReady', 'True', 'progressing')),
        whenCondition('ProposalReady', 'True', 'paused'),
        whenCondition('PendingProposal', 'True', 'progressing'),
        whenCondition('Rebalancing', 'True', 'progressing'),
      ],
    },
    KafkaTopic: { checks: [whenCondition('Unmanaged', 'True', 'ready')] },
    '*': ALWAYS_REPORTS,
  },
  // rabbitmq/cluster-operator, internal/status, and rabbitmq/messaging-topology-operator, api/v1beta1.
  'rabbitmq.com': {
    RabbitmqCluster: {
      pauseLabel: 'rabbitmq.com/pauseReconciliation',
      checks: [
        whenCondition('ReconcileSuccess', 'False', 'error'),
        onlyIf(({ spec }) => spec.replicas === 0, whenCondition('AllReplicasReady', 'False', 'ready', 'ScaledToZero')),
        awaitConditions('AllReplicasReady', 'ClusterAvailable'),
      ],
      // This says whether a node can be taken down, not whether the cluster works.
      ignores: ['quorumStatus'],
    },
    '*': ALWAYS_REPORTS,
  },

  // vmware-tanzu/velero, pkg/apis/velero/v1 and pkg/controller/schedule_controller.go.
  'velero.io': {
    'Backup Restore': {
      runsOnce: true,
      checks: [
        byField('phase', { Failed: 'runFailed', FailedValidation: 'runFailed', PartiallyFailed: 'runFailed' }),
        byField('phase', { Completed: 'ready', '*': 'progressing' }),
      ],
    },
    Schedule: { isStatic: ({ spec }) => spec.paused === true },
    BackupStorageLocation: ALWAYS_REPORTS,
  },
  // k8up-io/k8up, api/v1/status.go: Ready only means that the Job was made.
  'k8up.io': {
    'Archive Backup Check Prune Restore': {
      runsOnce: true,
      checks: [whenCondition('Completed', 'True', 'runFailed', 'Failed'), awaitConditions('Completed')],
    },
    Schedule: ALWAYS_REPORTS,
  },
  // kubernetes-csi/external-snapshotter, client/config/crd.
  'snapshot.storage.k8s.io groupsnapshot.storage.k8s.io': { '*': ALWAYS_REPORTS },

  // crossplane/crossplane, apis/pkg/v1 and internal/controller/apiextensions.
  'pkg.crossplane.io': {
    'Provider Configuration Function': { checks: [awaitConditions('Installed', 'Healthy')] },
    '*': MAY_BE_SILENT,
  },
  'apiextensions.crossplane.io': {
    CompositeResourceDefinition: {
      checks: [
        onlyIf(({ spec }) => spec.claimNames, awaitConditions('Established', 'Offered')),
        awaitConditions('Established'),
      ],
    },
    '*': MAY_BE_SILENT,
  },
  // GoogleCloudPlatform/k8s-config-connector, pkg/k8s/constants.go.
  '.cnrm.cloud.google.com': { '*': ALWAYS_REPORTS },
  // aws-controllers-k8s/runtime, apis/core/v1alpha1.
  '.services.k8s.aws': {
    '*': {
      checks: [
        whenCondition('ACK.Terminal', 'True', 'stalled'),
        whenCondition('ACK.Recoverable', 'True', 'error'),
        awaitConditions('ACK.ResourceSynced'),
      ],
      ignores: ['ACK.Advisory'],
    },
  },
  // kubernetes-sigs/cluster-api, api/core/v1beta2.
  'cluster.x-k8s.io': { 'Cluster Machine MachineSet MachineDeployment MachinePool MachineHealthCheck': ALWAYS_REPORTS },
  'controlplane.cluster.x-k8s.io': { KubeadmControlPlane: ALWAYS_REPORTS },
  // crossplane/crossplane-runtime, pkg/reconciler/managed and pkg/resource/unstructured. Managed resources, composites
  // and claims are in any group, and are Synced before they are Ready.
  '*': {
    '*': {
      covers: ({ spec }) => (spec.forProvider ?? spec.compositionRef ?? spec.crossplane) !== undefined,
      checks: [whenCondition('Synced', 'False', 'paused', 'ReconcilePaused'), awaitConditions('Ready')],
    },
  },
};

/** Corrections for what the generic rule would miss or misread on the kinds in `silent-kinds.ts`. */
export const SILENT_RULES: Table = {
  // istio/istio, pkg/config/analysis/incluster/controller.go.
  '.istio.io': { '*': { checks: [analysisError] } },
  // kubernetes/autoscaler, vertical-pod-autoscaler/pkg/apis. Only ConfigUnsupported is a fault.
  'autoscaling.k8s.io': { '*': { ignores: ['RecommendationProvided', 'NoPodsMatched', 'LowConfidence'] } },
  // argoproj/argo-workflows, pkg/apis: the phase is Stopped once its stop strategy is met.
  'argoproj.io': { CronWorkflow: { ignores: ['phase'] } },
};
