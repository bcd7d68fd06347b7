import { describe, expect, test } from 'vitest';
import { at, condition, event, LONG_AGO, object, pod, rollout, UP, workload } from '../../support/objects.js';
import { ScriptedRun } from '../../support/scripted-run.js';
import { clusterScoped, textOf } from './support.js';

const pending = (message, spec = {}, container = {}) => ({
  container,
  spec: { nodeName: undefined, ...spec },
  metadata: { creationTimestamp: at(-60) },
  status: {
    phase: 'Pending',
    containerStatuses: undefined,
    conditions: message
      ? [condition('PodScheduled', 'False', 'Unschedulable', `0/2 nodes are available: ${message}.`)]
      : [],
  },
});
const refused = (...words) => rollout([{}], { pods: pending(...words) });

describe('a claim', () => {
  const MOUNT = { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }] };
  const UNBOUND = refused('pod has unbound immediate PersistentVolumeClaims', MOUNT);
  const claim = (spec = {}, more = {}) =>
    object('v1', 'PersistentVolumeClaim', 'data', {
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '5Gi' } }, ...spec },
      status: { phase: 'Pending' },
      ...more,
    });
  const volume = (spec = {}, phase = 'Available') =>
    clusterScoped('v1', 'PersistentVolume', 'disk', {
      spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '5Gi' }, ...spec },
      status: { phase },
    });
  const storageClass = (fields = {}) =>
    clusterScoped('storage.k8s.io/v1', 'StorageClass', 'fast', { provisioner: 'csi.example.com', ...fields });
  const FAST = { storageClassName: 'fast' };
  const LATE = storageClass({ volumeBindingMode: 'WaitForFirstConsumer' });

  test.for([
    [
      'no class',
      [claim(), storageClass()],
      /NoMatchingVolume stuck: .*data is not bound: .*no default one\nThere is no free volume.*Make a StorageClass \(fast\)/s,
    ],
    ['a class that is not there', [claim(FAST)], /MissingStorageClass stuck.*way: data fast/s],
    [
      'a small volume',
      [claim(), volume({ capacity: { storage: '1Gi' } })],
      /has 1Gi where the claim asks for 5Gi.*way: data disk/s,
    ],
    [
      'other modes',
      [claim({ accessModes: ['ReadWriteMany'], volumeMode: 'Block' }), volume()],
      /asks for ReadWriteMany, and has the mode Filesystem/,
    ],
    [
      'another class',
      [claim({ storageClassName: '' }), volume(FAST)],
      /has the class "fast" where the claim has no class/,
    ],
    ['a selector', [claim({ selector: { matchLabels: { tier: 'a' } } }), volume()], /lacks the labels tier=a/],
    [
      'a released volume',
      [claim(), volume({ claimRef: { namespace: 'shop', name: 'data', uid: 'earlier' } }, 'Released')],
      /deleted claim shop\/data/,
    ],
    ['a named volume that is not there', [claim({ volumeName: 'typo' })], /persistentvolume "typo" not found/],
    [
      'a class without a provisioner',
      [claim(FAST), storageClass({ provisioner: 'kubernetes.io/no-provisioner' })],
      /NoMatchingVolume slow/,
    ],
    [
      'a silent provisioner',
      [claim(FAST), storageClass()],
      /ClaimPending slow: .*csi.example.com has not created.*way: data fast/s,
    ],
    [
      'a provisioner that fails',
      [claim(FAST), storageClass(), event(claim(), 'ProvisioningFailed', 'out of disks')],
      /ClaimPending slow: .*out of disks/,
    ],
    ['a volume that fits', [claim(), volume()], /^Unschedulable slow/],
    [
      'a default class that has just come',
      [claim(), storageClass({ metadata: { annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } } })],
      /^Unschedulable slow/,
    ],
  ])('with %s', ([, objects, text]) => expect(textOf([...UNBOUND, ...objects])).toMatch(text));

  test('that waits for its pod is not blamed for a lack of room', () => {
    expect(textOf([...refused('2 Insufficient cpu', MOUNT), claim(FAST), LATE])).not.toMatch(/not bound/);
  });

  test('is blamed while the scheduler waits for its volume', () => {
    const chosen = claim(FAST, { metadata: { annotations: { 'volume.kubernetes.io/selected-node': 'a' } } });
    expect(textOf([...refused('', MOUNT), chosen, LATE])).toMatch(/^ClaimPending slow/);
  });

  test('whose only fitting volume is on another node', () => {
    const nodeAffinity = {
      required: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'host', operator: 'In', values: ['gone'] }] }] },
    };
    const local = storageClass({
      volumeBindingMode: 'WaitForFirstConsumer',
      provisioner: 'kubernetes.io/no-provisioner',
    });
    const objects = [
      ...refused("1 node(s) didn't find available persistent volumes to bind", MOUNT),
      claim(FAST),
      local,
      volume({ ...FAST, nodeAffinity }),
      node('a'),
    ];
    expect(textOf(objects)).toMatch(/^Unschedulable.*host In \(gone\); there is no such node/s);
  });

  test('whose volume is tied to a node that has gone', () => {
    const nodeAffinity = {
      required: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'In', values: ['c'] }] }] },
    };
    const objects = [
      ...refused("2 node(s) didn't match PersistentVolume's node affinity", MOUNT),
      claim({ volumeName: 'disk' }, { status: { phase: 'Bound' } }),
      volume({ nodeAffinity }, 'Bound'),
      node('a'),
    ];
    expect(textOf(objects)).toMatch(/only on a node with zone In \(c\); there is no such node.*way: data disk/s);
  });

  test("that may not be read leaves the scheduler's words, and one warning", () => {
    const forbidden = ['PersistentVolumeClaim', 'NetworkPolicy'];
    const { report } = new ScriptedRun(UNBOUND, { mode: 'once', forbidden });
    expect(report.objects[0].causes[0].reason).toBe('Unschedulable');
    expect(report.warnings).toEqual([expect.stringContaining('NetworkPolicies, PersistentVolumeClaims')]);
  });

  test('is not read by a wait until the pod has waited for longer than healthy ones do', () => {
    const young = UNBOUND.map((each) => ({ ...each, metadata: { ...each.metadata, creationTimestamp: at(0) } }));
    const run = new ScriptedRun([...young, claim()]);
    const hasAsked = () => run.needs.some(({ kind }) => kind === 'PersistentVolumeClaim');
    expect([run.at(9) && hasAsked(), run.at(11) && hasAsked(), run.at(100).ending]).toEqual([
      false,
      true,
      'failed at 70',
    ]);
  });
});

function node(name, { labels = {}, spec = {}, ready = 'True' } = {}) {
  const status = {
    allocatable: { cpu: '2' },
    conditions: [condition('Ready', ready, '', 'Kubelet stopped posting.', LONG_AGO)],
  };
  return clusterScoped('v1', 'Node', name, { metadata: { labels }, spec, status });
}

describe('the nodes', () => {
  const SSD = { nodeSelector: { disk: 'ssd' } };
  const OTHER = "2 node(s) didn't match Pod's node affinity/selector";

  test.for([
    [
      'every lack',
      refused(OTHER, { nodeSelector: { disk: 'sdd', zone: 'a' } }, { resources: { requests: { cpu: '8' } } }),
      node('a', { labels: { disk: 'ssd' } }),
      /disk=sdd; its values are ssd.\nNo node has the label zone=a.\nIt requests 8 of cpu, and the largest .* has 2/,
    ],
    [
      'one that is down',
      refused(OTHER, SSD),
      node('a', { labels: { disk: 'ssd' }, ready: 'Unknown' }),
      /node\/a is not ready \(Kubelet stopped posting\).*way: a/s,
    ],
    [
      'one that is cordoned',
      refused('1 node(s) were unschedulable'),
      node('a', { spec: { unschedulable: true } }),
      /node\/a is cordoned.*uncordon/s,
    ],
    [
      'a taint',
      refused('1 node(s) had untolerated taint(s)'),
      node('a', { spec: { taints: [{ key: 'db', value: 'only', effect: 'NoSchedule' }] } }),
      /db=only:NoSchedule/,
    ],
  ])('%s', ([, objects, only, text]) => expect(textOf([...objects, only])).toMatch(text));

  test('a Secret that the pod would miss next is named too', () => {
    const objects = refused('2 Insufficient cpu', {}, { envFrom: [{ secretRef: { name: 'db' } }] });
    expect(textOf(objects)).toMatch(/^Unschedulable.*MissingSecret slow: secret "db" not found/s);
  });
});

describe('a resource claim', () => {
  const GPU = { resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'one-gpu' }] };
  const template = object('resource.k8s.io/v1', 'ResourceClaimTemplate', 'one-gpu', {
    spec: { spec: { devices: { requests: [{ name: 'a', exactly: { deviceClassName: 'gpu.example.com' } }] } } },
  });

  test.for([
    ['', [], /^MissingResourceClaim stuck: resourceclaimtemplate "one-gpu" not found/],
    ['device class does not exist', [template], /^MissingDeviceClass stuck.*way: one-gpu gpu.example.com/s],
    [
      '2 cannot allocate all claims',
      [template, clusterScoped('resource.k8s.io/v1', 'DeviceClass', 'gpu.example.com')],
      /free device of the class gpu.example.com/,
    ],
  ])('when the scheduler says "%s"', ([words, objects, text]) => {
    expect(textOf([...refused(words, GPU), ...objects])).toMatch(text);
  });
});

describe('a host port', () => {
  const container = { ports: [{ containerPort: 80, hostPort: 9100 }] };
  const holder = workload('DaemonSet', { name: 'collector' });
  const held = pod('collector-a', UP, { owner: holder, container, labels: { app: 'collector' } });
  held.metadata.ownerReferences[0].apiVersion = 'apps/v1';
  const objects = [...refused("1 node(s) didn't have free ports for the requested pod ports", {}, container), held];

  test('names its holder', () =>
    expect(textOf(objects)).toMatch(/^Unschedulable slow.*daemonset\/collector holds the host port 9100/s));

  test.for([
    [undefined, /^ConflictsWithDroppedMember stuck.*Delete daemonset\/collector first/s],
    [holder.spec.template, /^Unschedulable slow/],
  ])("depends on whether the release's last revision has the holder, case %#", ([template, text]) => {
    const marked = (each) => ({
      ...each,
      metadata: {
        ...each.metadata,
        annotations: { ...each.metadata.annotations, 'release.rollout-await/name': 'shop/r' },
      },
    });
    const history = object('lookups.rollout-await/v1', 'ReleaseHistory', 'shop/r/DaemonSet/collector/2', {
      revisions: [{ revision: 2, startedAt: 0, template }],
    });
    expect(textOf([marked(objects[0]), ...objects.slice(1), marked(holder), history])).toMatch(text);
  });
});
