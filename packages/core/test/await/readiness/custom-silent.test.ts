import { expect, test } from 'vitest';
import { expectsStatus, readStatus } from '../../../src/await/readiness/custom/read-status.js';
import { SILENT_KINDS } from '../../../src/await/readiness/custom/silent-kinds.js';
import { conditions, outcome, resource, testRows } from './custom-support.js';

const LISTED = Object.entries(SILENT_KINDS).flatMap(([groups, kinds]) =>
  groups.split(' ').flatMap((group) => kinds.split(/\s+/).map((kind) => `${kind}.${group.replace(/^\./, 'a.')}`)),
);

test('every silent kind is ready once it exists, and no status is awaited', () => {
  const objects = LISTED.map((type) => resource(type, undefined));
  expect(objects.filter((each) => readStatus(each)?.reason !== 'Exists' || expectsStatus(each))).toEqual([]);
});

test.each([
  'VirtualService.gateway.solo.io',
  'Gateway.gateway.networking.k8s.io',
  'IstioOperator.install.istio.io',
  'VirtualService.networking.istio.io.example.com',
  'Pipeline.numaflow.numaproj.io',
  'Mesh.consul.hashicorp.com',
  'HTTPProxy.projectcontour.io',
  'KongConsumer.configuration.konghq.com',
  'CiliumNetworkPolicy.cilium.io',
  'ClusterPolicy.kyverno.io',
  'Schedule.velero.io',
  'EventListener.triggers.tekton.dev',
  'SecurityPolicy.gateway.envoyproxy.io',
  'VMRule.operator.victoriametrics.com',
])('%s reports, so its silence is not readiness', (type) => {
  expect(outcome(resource(type, undefined))).toBe('silent');
});

const analysis = (level: unknown, observedGeneration = '2') => ({
  observedGeneration,
  validationMessages: [{ level, type: { code: 'IST0101' } }],
});

testRows({
  'VirtualService.networking.istio.io': [
    ['ControllerError', analysis('ERROR')],
    ['ControllerError', analysis(3)],
    ['NotObserved', analysis('ERROR', '1')],
    ['ready', analysis('WARNING')],
    ['ready', { observedGeneration: '1' }],
    ['NotReady', 'Reconciled=False'],
    ['NotObserved', conditions('Reconciled=True', { observedGeneration: '1' })],
  ],
  'AuthorizationPolicy.security.istio.io': [
    ['ready', 'ZtunnelAccepted=True/Accepted@2'],
    ['ControllerError', 'WaypointAccepted=False/TargetNotFound@2'],
    ['ControllerError', 'WaypointAccepted=True/PartiallyInvalid@2'],
    ['NotObserved', 'WaypointAccepted=True@1'],
  ],
  'ServiceEntry.networking.istio.io': [['ready', { addresses: [{ value: '240.240.0.1' }] }]],
  'KongPlugin.configuration.konghq.com': [
    ['ready', 'Programmed=Unknown/Pending'],
    ['ControllerError', 'Programmed=False/Invalid'],
  ],
  'KongUpstreamPolicy.configuration.konghq.com': [['ready', { ancestors: [] }]],
  'Mapping.getambassador.io': [['Reconciling', { state: 'Inactive', reason: 'no such resolver' }]],
  'ServiceMonitor.monitoring.coreos.com': [
    ['ready', { bindings: [conditions('Accepted=True@2')] }],
    ['ControllerError', { bindings: [conditions('Accepted=False/InvalidConfiguration@2')] }],
  ],
  'IPPool.crd.projectcalico.org': [
    ['ready', 'Allocatable=False/PoolDisabled'],
    ['ControllerError', 'Allocatable=False/CIDROverlap'],
  ],
  'CiliumLoadBalancerIPPool.cilium.io': [
    ['ready', 'cilium.io/PoolConflict=False@1 cilium.io/IPsAvailable=Unknown@2'],
    ['ControllerError', 'cilium.io/PoolConflict=True@2'],
  ],
  'IPAddressPool.metallb.io': [['ready', { assignedIPv4: 3, availableIPv4: 0 }]],
  'VerticalPodAutoscaler.autoscaling.k8s.io': [
    ['ready', conditions('RecommendationProvided=False/NoPodsMatched NoPodsMatched=True', { observedGeneration: 1 })],
    ['ControllerError', 'ConfigUnsupported=True'],
  ],
  'CronWorkflow.argoproj.io': [
    ['ready', { failed: 3, phase: 'Stopped' }, { suspend: true }],
    ['ControllerError', 'SpecError=True'],
  ],
  'ScheduledBackup.postgresql.cnpg.io': [['ControllerError', { error: 'invalid schedule' }]],
  'ProviderConfig.aws.upbound.io': [
    ['ready', { users: 2 }],
    ['NotReady', 'Ready=False'],
  ],
});
