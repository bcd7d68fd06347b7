import { describe, expect, test } from 'vitest';
import { condition, event, podSet, rollout, STARTING, TERMINATING, UP, waiting } from '../../support/objects.js';
import { judged, ScriptedRun } from '../../support/scripted-run.js';
import { causesOf } from './support.js';

const unplaced = (why) => ({
  spec: { nodeName: undefined },
  status: {
    phase: 'Pending',
    containerStatuses: [],
    conditions: [condition('PodScheduled', 'False', 'Unschedulable', `0/1 nodes are available: 1 ${why}.`)],
  },
});

describe('the autoscaler', () => {
  const objects = rollout([{}], { pods: unplaced('Insufficient cpu') });
  const saying = (...news) => [
    ...objects,
    ...news.map(([reason, message, type], time) => event(objects.at(-1), reason, message, time, type)),
  ];
  const COMING = ['TriggeredScaleUp', 'pod triggered scale-up', 'Normal'];
  const FAILED = ['FailedScaleUp', 'GCE quota exceeded'];
  const FULL = ['NotTriggerScaleUp', "pod didn't trigger scale-up: 1 max node group size reached", 'Normal'];
  const LIMITED = [
    'FailedScheduling',
    'Failed to schedule pod, all available instance types exceed limits for nodepool',
  ];

  test.for([
    ['has no group to grow', [FULL], [FULL]],
    ['failed, and now backs off', [COMING, FAILED, FULL], [FAILED, FULL]],
    ['is Karpenter, at its limits', [LIMITED, ['FailedScheduling', '0/1 nodes are available']], [LIMITED]],
    ['has found a group', [FULL, COMING], []],
    ['tries again after a failure', [FAILED, FULL, COMING], [FAILED]],
    [
      'is Karpenter, and has found a node',
      [LIMITED, ['Nominated', 'Pod should schedule on: nodeclaim/a', 'Normal']],
      [],
    ],
    ['is not there', [['FailedScheduling', '0/1 nodes are available']], []],
  ])('%s', ([, news, expected]) => {
    const message = expected.map(([, text]) => text).join('\n');
    expect(judged(saying(...news), { after: 10 }).causes).toMatchObject([
      { reason: 'Unschedulable' },
      ...(message ? [{ reason: 'NoNodeAdded', severity: 'slow', message }] : []),
    ]);
  });

  test('is not asked about a pod that has only just been created', () => {
    expect(new ScriptedRun(objects).at(9).needs.filter(({ kind }) => kind === 'Event')).toEqual([]);
  });
});

describe('an old pod', () => {
  const REPELLED = "node(s) didn't match pod anti-affinity rules";
  const NO_PORT = "node(s) didn't have free ports for the requested pod ports";
  const IN_USE =
    'node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod';
  const apart = (app = 'web', more = {}) => ({
    affinity: {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector: { matchLabels: { app } }, ...more }],
      },
    },
  });
  const port = (hostPort) => ({ containers: [{ name: 'app', ports: [{ containerPort: 80, hostPort }] }] });
  const claim = (claimName = 'data') => ({ volumes: [{ name: 'v', persistentVolumeClaim: { claimName } }] });
  const allowing = (maxUnavailable) => ({ strategy: { rollingUpdate: { maxUnavailable } } });
  const merged = (object, { metadata, spec, status }) => ({
    ...object,
    metadata: { ...object.metadata, ...metadata },
    spec: { ...object.spec, ...spec },
    status: { ...object.status, ...status },
  });
  const templated = (owner, spec) =>
    merged(owner, { spec: { template: { ...owner.spec.template, spec: { ...owner.spec.template.spec, ...spec } } } });

  /** A Deployment with one new pod in this state and one old pod, made from these two pod specs. */
  function surge(state, next, before = next, { spec = {}, oldPod = {} } = {}) {
    const [web, newSet, oldSet, fresh, old] = rollout([waiting('ContainerCreating')], { old: [UP], spec });
    const revision = (hash) => ({ labels: { app: 'web', 'pod-template-hash': hash } });
    return [
      templated(web, next),
      templated(newSet, next),
      templated(oldSet, { ...before, hostname: 'old' }),
      merged(old, { metadata: { ...revision('a'), ...oldPod }, spec: before }),
      merged(merged(fresh, { metadata: revision('b'), spec: next }), state),
    ];
  }
  const attaching = (user, options) => {
    const objects = surge({ spec: { nodeName: 'node-2' }, status: { phase: 'Pending' } }, claim(), claim(), options);
    return [
      ...objects,
      event(
        objects.at(-1),
        'FailedAttachVolume',
        `Multi-Attach error for volume "pv" Volume is already used by pod(s) ${user}`,
      ),
    ];
  };
  const conflictIn = (objects, after = 0) =>
    judged(objects, { after }).causes.find(({ reason }) => reason === 'ConflictsWithOldPod');

  test.for([
    ['anti-affinity', 'slow', 'maxUnavailable to 1', surge(unplaced(REPELLED), apart())],
    [
      'anti-affinity',
      'slow',
      'maxUnavailable to 1',
      surge(unplaced("node(s) didn't satisfy existing pods anti-affinity rules"), {}, apart()),
    ],
    ['host port 8080/TCP', 'slow', 'maxUnavailable to 1', surge(unplaced(NO_PORT), port(8080))],
    ['host port 80/TCP', 'slow', 'maxUnavailable to 1', surge(unplaced(NO_PORT), { ...port(), hostNetwork: true })],
    ['only one pod may use', 'stuck', 'Recreate', surge(unplaced(IN_USE), claim())],
    ['on another node', 'stuck', 'Recreate', attaching('web-old-0')],
    ['on another node', 'stuck', 'Recreate', attaching('web-old-0', { spec: { replicas: 4 } })],
  ])('blocks by "%s", which is %s (%#)', ([words, severity, remedy, objects]) => {
    expect(conflictIn(objects)).toMatchObject({
      severity,
      message: expect.stringContaining(words),
      advice: expect.stringContaining(remedy),
    });
  });

  const repelled = surge(unplaced(REPELLED), apart());
  test.for([
    ['the rule is about other pods', surge(unplaced(REPELLED), apart('db'))],
    [
      'the rule is about one revision',
      surge(unplaced(REPELLED), apart('web', { matchLabelKeys: ['pod-template-hash'] })),
    ],
    ['the scheduler complains of something else', surge(unplaced('Insufficient cpu'), apart())],
    ['it has another port', surge(unplaced(NO_PORT), port(8080), port(8081))],
    ['it has another claim', surge(unplaced(IN_USE), claim(), claim('other'))],
    ["the volume is on someone else's pod", attaching('backup')],
    ['it is stopping', attaching('web-old-0', { oldPod: TERMINATING })],
    ['the strategy will stop it', attaching('web-old-0', { spec: allowing(1) })],
    ['the default strategy will stop it', surge(unplaced(REPELLED), apart(), apart(), { spec: { replicas: 4 } })],
    ['a node is on its way', [...repelled, event(repelled.at(-1), 'TriggeredScaleUp', '', 1, 'Normal')]],
    ['another new pod is starting', [...repelled, rollout([{}, STARTING]).at(-1)]],
  ])('is not blamed where %s', ([, objects]) => expect(conflictIn(objects, 10)).toBeUndefined());

  test.for([
    ['stuck', 1],
    [undefined, 2],
  ])('of a DaemonSet that surges is %s with its host port on one of %i nodes', ([severity, nodes]) => {
    const spec = { updateStrategy: { rollingUpdate: { maxSurge: 1 } } };
    const [set, old, fresh] = podSet('DaemonSet', [['old'], ['new', {}]], {
      spec,
      status: { desiredNumberScheduled: nodes },
    });
    const web = templated(set, port(8080));
    const revision = (name, number) => ({
      apiVersion: 'apps/v1',
      kind: 'ControllerRevision',
      metadata: { ...old.metadata, name, uid: name, labels: { 'controller-revision-hash': name } },
      revision: number,
      data: { spec: web.spec },
    });
    expect(
      conflictIn([web, old, merged(fresh, unplaced(NO_PORT)), revision('old', 1), revision('new', 2)])?.severity,
    ).toBe(severity);
  });
});

test('a claim that is being deleted counts as missing', () => {
  const pods = unplaced('persistentvolumeclaim "data" is being deleted');
  expect(causesOf(rollout([{}], { pods }))).toEqual(['MissingClaim slow']);
});
