/**
 * Kinds whose healthy objects get no readiness status by default, by API group. Each comment names the upstream source.
 * `*` is every kind, and a group that starts with a dot is a suffix.
 */
export const SILENT_KINDS: Readonly<Record<string, string>> = {
  // istio/istio, pilot/pkg/features: analysis is off by default, and ambient mode reports on only a few objects.
  'networking.istio.io security.istio.io telemetry.istio.io extensions.istio.io': '*',
  // linkerd/linkerd2, charts/linkerd-crds. Routes, egress networks and rate limits report.
  'linkerd.io': 'ServiceProfile',
  'policy.linkerd.io': 'AuthorizationPolicy MeshTLSAuthentication NetworkAuthentication Server ServerAuthorization',
  // kumahq/kuma, deployments/charts/kuma/crds. Services and identities report.
  'kuma.io': `ContainerPatch HostnameGenerator Mesh MeshAccessLog MeshCircuitBreaker MeshFaultInjection MeshHealthCheck
    MeshHTTPRoute MeshLoadBalancingStrategy MeshMetric MeshPassthrough MeshProxyPatch MeshRateLimit MeshRetry
    MeshTCPRoute MeshTimeout MeshTLS MeshTrace MeshTrafficPermission`,
  // hashicorp/consul-k8s, control-plane/api-gateway/binding/binder.go. Configuration entries report.
  'consul.hashicorp.com': 'GatewayClassConfig MeshService RouteRetryFilter RouteTimeoutFilter',

  // traefik/traefik-helm-chart, traefik/crds.
  'traefik.io traefik.containo.us': '*',
  // projectcontour/contour, internal/status.
  'projectcontour.io': 'ContourConfiguration ContourDeployment TLSCertificateDelegation',
  // Kong/kubernetes-ingress-controller, hack/generators/controllers/networking/main.go: a plugin's defaulted condition
  // is never updated. An upstream policy reports only once a Service names it.
  'configuration.konghq.com': 'IngressClassParameters KongClusterPlugin KongIngress KongPlugin KongUpstreamPolicy',
  // emissary-ingress/emissary, ambassador_diag/diagd.py: a Mapping's status is off by default.
  'getambassador.io': `AuthService ConsulResolver DevPortal KubernetesEndpointResolver KubernetesServiceResolver Listener
    LogService Mapping Module RateLimitService TCPMapping TLSContext TracingService`,
  // nginx/kubernetes-ingress, config/crd/bases.
  'k8s.nginx.org': 'GlobalConfiguration',
  'appprotect.f5.com appprotectdos.f5.com': '*',
  // haproxytech/kubernetes-ingress, crs.
  'ingress.v1.haproxy.org ingress.v3.haproxy.org': '*',
  // apache/apisix-ingress-controller, config/crd/bases.
  'apisix.apache.org': 'GatewayProxy PluginConfig',
  // envoyproxy/gateway, charts/gateway-helm. Policies report.
  'gateway.envoyproxy.io': 'EnvoyProxy HTTPRouteFilter',
  // kubernetes-sigs/gateway-api, config/crd.
  'gateway.networking.k8s.io': 'ReferenceGrant',
  // kubernetes-sigs/aws-load-balancer-controller, config/crd and controllers/gateway.
  'elbv2.k8s.aws': 'ALBTargetControlConfig IngressClassParams',
  'gateway.k8s.aws': 'LoadBalancerConfiguration TargetGroupConfiguration',
  // kubernetes/ingress-gce, pkg/apis: their status types are empty.
  'cloud.google.com': 'BackendConfig',
  'networking.gke.io': 'FrontendConfig',

  // projectcalico/calico, libcalico-go/config/crd.
  'projectcalico.org crd.projectcalico.org': '*',
  // Cilium's schemas in datreeio/CRDs-catalog. A pool reports only conflicts and counts. Network policies report.
  'cilium.io': `CiliumBGPAdvertisement CiliumBGPNodeConfigOverride CiliumBGPPeeringPolicy CiliumCIDRGroup
    CiliumClusterwideEnvoyConfig CiliumEgressGatewayPolicy CiliumEnvoyConfig CiliumLoadBalancerIPPool CiliumNodeConfig
    CiliumPodIPPool`,
  // metallb/metallb, config/crd/bases. A pool only counts its addresses.
  'metallb.io': 'BFDProfile BGPAdvertisement BGPPeer Community IPAddressPool L2Advertisement',
  // k8snetworkplumbingwg/network-attachment-definition-client, artifacts.
  'k8s.cni.cncf.io': 'NetworkAttachmentDefinition',
  // The schemas of Amazon's VPC plugin in datreeio/CRDs-catalog.
  'crd.k8s.amazonaws.com': 'ENIConfig',
  'vpcresources.k8s.aws': 'SecurityGroupPolicy',
  // kyverno/kyverno, pkg/controllers/cleanup/controller.go writes only the time of the last run. Policies report.
  'kyverno.io policies.kyverno.io': 'CleanupPolicy ClusterCleanupPolicy PolicyException',
  // open-policy-agent/gatekeeper, config/crd/bases.
  'syncset.gatekeeper.sh': 'SyncSet',

  // prometheus-operator/prometheus-operator, pkg/operator/feature_gates.go: bindings are behind a feature gate.
  'monitoring.coreos.com': 'AlertmanagerConfig PodMonitor Probe PrometheusRule ScrapeConfig ServiceMonitor',
  // GoogleCloudPlatform/prometheus-engine, manifests/setup.yaml.
  'monitoring.googleapis.com': 'OperatorConfig',
  // Grafana Agent's schemas in datreeio/CRDs-catalog.
  'monitoring.grafana.com': 'Integration LogsInstance MetricsInstance PodLogs',
  // open-telemetry/opentelemetry-operator, config/crd/bases.
  'opentelemetry.io': 'Instrumentation',
  // fluent/fluent-operator, config/crd/bases.
  'fluentbit.fluent.io fluentd.fluent.io': `ClusterFilter ClusterFluentBitConfig ClusterInput ClusterMultilineParser
    ClusterOutput ClusterParser Filter FluentBitConfig Input MultilineParser Output Parser`,

  // vmware-tanzu/velero, pkg/apis/velero/v1/volume_snapshot_location_type.go: nothing sets its phase.
  'velero.io': 'VolumeSnapshotLocation',
  // k8up-io/k8up, config/crd.
  'k8up.io': 'PodConfig PreBackupPod',
  // kubernetes-csi/external-snapshotter, client/config/crd.
  'snapshot.storage.k8s.io groupsnapshot.storage.k8s.io': 'VolumeSnapshotClass VolumeGroupSnapshotClass',
  // cloudnative-pg/cloudnative-pg, api/v1.
  'postgresql.cnpg.io': 'ClusterImageCatalog ImageCatalog ScheduledBackup',

  // argoproj/argo-workflows, workflow/cron/operator.go, and Argo's schemas in datreeio/CRDs-catalog.
  'argoproj.io': `AnalysisTemplate AppProject ClusterAnalysisTemplate ClusterWorkflowTemplate CronWorkflow
    WorkflowEventBinding WorkflowTemplate`,
  // fluxcd/flagger, pkg/controller: it updates only a Canary's status.
  'flagger.app': 'AlertProvider MetricTemplate',
  // tektoncd/pipeline, config, and tektoncd/triggers, pkg/apis/triggers. An interceptor reports only its address.
  'tekton.dev': 'Pipeline StepAction Task VerificationPolicy',
  'triggers.tekton.dev': 'ClusterInterceptor ClusterTriggerBinding Interceptor Trigger TriggerBinding TriggerTemplate',
  // kubernetes-sigs/secrets-store-csi-driver, config/crd: mounts are reported in objects of another kind.
  'secrets-store.csi.x-k8s.io': 'SecretProviderClass',
  // external-secrets/external-secrets, config/crds/bases.
  'generators.external-secrets.io': '*',
  // kubernetes/autoscaler, vertical-pod-autoscaler/pkg/apis: a recommendation comes only once pods have run.
  'autoscaling.k8s.io': 'VerticalPodAutoscaler',
  // kedacore/keda, config/crd/bases.
  'keda.sh': 'ClusterTriggerAuthentication TriggerAuthentication',
  // Kueue's schemas in datreeio/CRDs-catalog.
  'kueue.x-k8s.io': 'MultiKueueConfig ProvisioningRequestConfig ResourceFlavor Topology WorkloadPriorityClass',
  // openkruise/kruise, config/crd/bases.
  'apps.kruise.io': 'AdvancedCronJob',
  // crossplane/crossplane, cluster/crds. A provider's configuration only counts its users.
  'pkg.crossplane.io': 'ControllerConfig DeploymentRuntimeConfig ImageConfig',
  'apiextensions.crossplane.io': 'Composition EnvironmentConfig',
  '.crossplane.io .upbound.io': 'ClusterProviderConfig ProviderConfig ProviderConfigUsage StoreConfig',
  // aws-controllers-k8s/runtime, apis/core/v1alpha1/iam_role_selector.go.
  'services.k8s.aws': 'IAMRoleSelector',
  // Config Connector's schemas in datreeio/CRDs-catalog.
  'core.cnrm.cloud.google.com': 'ServiceMapping',
  // kubernetes-sigs/cluster-api, config/crd/bases.
  'cluster.x-k8s.io .cluster.x-k8s.io': 'KubeadmConfigTemplate KubeadmControlPlaneTemplate MachineDrainRule',
};
