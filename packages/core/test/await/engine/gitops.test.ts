import { describe, expect, test } from 'vitest';
import {
  at,
  condition,
  crashed,
  NOT_FOUND,
  object,
  rollout,
  running,
  STARTING,
  UP,
  workload,
} from '../../support/objects.js';
import { endingOf, judged, ScriptedRun } from '../../support/scripted-run.js';

const OLD = '1111111aaaa';
const NEW = '2222222bbbb';
const NAMESPACE = object('v1', 'Pod', 'any').metadata.namespace;
const WEB = ['apps/v1', 'Deployment', 'web'];
const MIGRATE = ['batch/v1', 'Job', 'migrate'];
const CHILD = ['kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'child'];

function entryOf([apiVersion, kind, name]) {
  const [version, group = ''] = apiVersion.split('/').reverse();
  return { group, version, kind, name, namespace: NAMESPACE };
}

const inventoryOf = (members) => ({
  entries: members.map(entryOf).map(({ namespace, name, group, kind, version }) => ({
    id: [namespace, name, group, kind].join('_'),
    v: version,
  })),
});
const readiness = (isReady) => [
  isReady ? condition('Ready', 'True', 'Succeeded') : condition('Ready', 'Unknown', 'Progressing', 'at work'),
];

function kustomization(members, { name = 'shop', isReady = true, applied = OLD, attempted = applied, spec = {} } = {}) {
  return object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, {
    spec: { sourceRef: { kind: 'GitRepository', name: 'repo' }, ...spec },
    status: {
      conditions: readiness(isReady),
      inventory: inventoryOf(members),
      lastAppliedRevision: `main@sha1:${applied}`,
      lastAttemptedRevision: `main@sha1:${attempted}`,
    },
  });
}

function helmRelease(members, { isReady = true, spec = {}, status = {} } = {}) {
  return object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'shop', {
    spec,
    status: { conditions: readiness(isReady), inventory: members && inventoryOf(members), ...status },
  });
}

function application(members, { isReady = true, spec = {}, sync = {}, status = {} } = {}) {
  return object('argoproj.io/v1alpha1', 'Application', 'shop', {
    spec: { destination: { server: 'https://kubernetes.default.svc' }, ...spec },
    status: {
      health: { status: isReady ? 'Healthy' : 'Progressing' },
      sync: { status: 'Synced', revision: OLD, ...sync },
      resources: members.map((member) => ({ ...entryOf(member), ...member[3] })),
      ...status,
    },
  });
}

const failedJob = workload('Job', {
  name: 'migrate',
  metadata: { creationTimestamp: at(0) },
  status: { conditions: [condition('Failed', 'True', 'BackoffLimitExceeded')] },
});
const causesOf = ({ causes }) => causes.map(({ member, reason }) => `${member?.name} ${reason}`);

describe.for([
  ['Kustomization', kustomization],
  ['HelmRelease', helmRelease],
  ['Application', application],
])('a %s', ([, parent]) => {
  test.for([
    ['passes with its members', rollout([UP]), 'ready at 0'],
    ['waits for a member that is starting', rollout([STARTING]), 'timeout at 600'],
    ['fails for a stuck member after the grace', rollout([NOT_FOUND]), 'failed at 60'],
    ['fails for a member that does not exist', [], 'failed at 60'],
    [
      'waits until a member without a probe has stayed up',
      rollout([running(0, { ready: true })], { pods: { container: { readinessProbe: undefined } } }),
      expect.stringMatching(/^ready at 1\d$/),
    ],
  ])('%s', ([, objects, ending]) => {
    expect(endingOf([parent([WEB]), ...objects])).toEqual(ending);
  });

  test.for([true, false])(
    "gives its member's cause, and no undo that the controller would revert (ready: %s)",
    (isReady) => {
      const shown = judged([parent([WEB], { isReady }), ...rollout([NOT_FOUND], { old: [UP] })]);
      expect(shown.message).toContain('deployment/web: 0 of 1');
      expect(shown.causes[0]).toMatchObject({
        reason: 'ImageNotFound',
        member: { name: 'web' },
        advice: 'Check the tag',
      });
      expect(shown.causes[0].hint).toBeUndefined();
    },
  );

  test('fails at once for a failed member, unless its controller is still at work', () => {
    expect(endingOf([parent([MIGRATE]), failedJob])).toBe('failed at 0');
    expect(endingOf([parent([MIGRATE], { isReady: false }), failedJob])).toBe('failed at 60');
  });

  test('does not report a removed Job as missing, nor read what is ready by existing', () => {
    const run = new ScriptedRun([parent([MIGRATE, ['v1', 'Secret', 'db']])]);
    expect(run.ending).toBe('ready at 0');
    expect(run.needs.map(({ kind }) => kind)).not.toContain('Secret');
  });

  test('follows a nested one, also where that lists itself', () => {
    const objects = [parent([CHILD]), kustomization([CHILD, WEB], { name: 'child' }), ...rollout([crashed(4)])];
    expect(causesOf(judged(objects))).toEqual(['web CrashLoop']);
  });

  test('honours --stable-for, and the grace of a member', () => {
    const stable = () => new ScriptedRun([parent([WEB]), ...rollout([UP])], { stableForMs: 30_000 });
    expect(stable().at(100).ending).toBe('ready at 30');
    expect(stable().at(10, [parent([WEB]), ...rollout([crashed(1)])]).report.objects[0].reason).toBe('NotStable');
    const [web, ...below] = rollout([NOT_FOUND]);
    const withLongGrace = { ...web, metadata: { ...web.metadata, annotations: { 'rollout-await/grace': '5m' } } };
    expect(endingOf([parent([WEB]), withLongGrace, ...below])).toBe('failed at 300');
  });

  test('lets a missing member be waived by its name', () => {
    expect(endingOf([parent([WEB])], { waive: ['MissingMember:deployment/web'] })).toBe('ready at 0');
  });

  test('says that members which it may not read are unchecked', () => {
    const objects = [parent([WEB]), ...rollout([NOT_FOUND])];
    const options = { forbidden: ['Deployment'] };
    expect(judged(objects, options)).toMatchObject({
      state: 'ready',
      warnings: [expect.stringMatching(/unchecked: deployment\/web/)],
    });
    expect(endingOf(objects, { ...options, strict: true })).toBe('timeout at 600');
  });

  test("is decided by the user's rule if there is one", () => {
    expect(endingOf([parent([WEB]), ...rollout([NOT_FOUND])], { for: ['jsonpath={.status}'] })).toBe('ready at 0');
  });
});

test.for([
  ['a kubeConfig', kustomization([WEB], { spec: { kubeConfig: { secretRef: { name: 'edge' } } } })],
  ["a HelmRelease's kubeConfig", helmRelease([WEB], { spec: { kubeConfig: { secretRef: { name: 'edge' } } } })],
  ['another server', application([WEB], { spec: { destination: { server: 'https://edge.example.com' } } })],
  ["another cluster's name", application([WEB], { spec: { destination: { name: 'edge' } } })],
])('with %s, an object of the same name in this cluster is not mistaken for the member', ([, parent]) => {
  expect(judged([parent, ...rollout([NOT_FOUND])])).toMatchObject({
    state: 'ready',
    warnings: ['its members are in another cluster, and are unchecked'],
  });
});

test('a HelmRelease without an inventory is followed by its labels', () => {
  const [web, ...below] = rollout([NOT_FOUND]);
  const labels = { 'helm.toolkit.fluxcd.io/name': 'shop', 'helm.toolkit.fluxcd.io/namespace': NAMESPACE };
  const objects = [helmRelease(undefined), { ...web, metadata: { ...web.metadata, labels } }, ...below];
  expect(causesOf(judged(objects))).toEqual(['web ImageNotFound']);
});

test('a HelmRelease whose members cannot be found says so', () => {
  expect(judged([helmRelease(undefined)], { forbidden: ['Deployment'] }).warnings).toEqual([
    expect.stringContaining('unchecked'),
  ]);
});

test("a HelmRelease that has given up shows Helm's error", () => {
  const conditions = [
    condition('Stalled', 'True', 'RetriesExceeded', 'Failed to upgrade after 1 attempt(s)'),
    condition('Ready', 'False', 'RollbackSucceeded', 'rolled back'),
    condition('Released', 'False', 'UpgradeFailed', 'timeout waiting for web'),
  ];
  const { causes } = judged([helmRelease([], { status: { conditions } })]);
  expect(causes.map(({ message }) => message)).toContain('timeout waiting for web');
});

test.for([
  ['a HelmRelease', helmRelease([WEB], { isReady: false })],
  ['an Application', application([WEB], { status: { operationState: { phase: 'Running', startedAt: at(0) } } })],
])('while %s is at work, only a member that it has written can fail it', ([, parent]) => {
  const [web, ...below] = rollout([NOT_FOUND]);
  const writtenAt = (seconds) => {
    const managedFields = [{ manager: 'a', time: at(seconds), fieldsV1: { 'f:spec': { 'f:template': {} } } }];
    return [parent, { ...web, metadata: { ...web.metadata, managedFields } }, ...below];
  };
  expect(endingOf(writtenAt(-600))).toBe('timeout at 600');
  expect(endingOf(writtenAt(0))).toBe('failed at 60');
});

test("an Application's hooks only explain, and what it is to prune does not count", () => {
  const members = [
    [...MIGRATE, { hook: true }],
    [...WEB, { requiresPruning: true }],
  ];
  const others = [failedJob, ...rollout([NOT_FOUND])];
  expect(endingOf([application(members), ...others])).toBe('ready at 0');
  expect(causesOf(judged([application(members, { isReady: false }), ...others]))[0]).toBe('migrate JobFailed');
});

describe('--expect-source', () => {
  const expectSource = NEW.slice(0, 7);
  const history = (status) => [
    { version: 1, status: 'superseded', chartVersion: '1.0.0' },
    { version: 2, status, chartVersion: '2.0.0', ociDigest: `sha256:${NEW}` },
  ];
  const sources = [{ chart: 'shop' }, { repoURL: 'https://example.com/values' }];

  test.for([
    ['the commit before', kustomization([WEB]), expectSource, false],
    ['a commit that was only attempted', kustomization([WEB], { attempted: NEW }), expectSource, false],
    ['the commit', kustomization([WEB], { applied: NEW }), expectSource, true],
    ["a chart's version", helmRelease([WEB], { status: { history: history('deployed') } }), '2.0.0', true],
    ["a chart's digest", helmRelease([WEB], { status: { history: history('deployed') } }), `sha256:${NEW}`, true],
    ['an earlier chart', helmRelease([WEB], { status: { history: history('deployed') } }), '1.0.0', false],
    ['a chart that failed', helmRelease([WEB], { status: { history: history('failed') } }), '2.0.0', false],
    ["an Application's commit before", application([WEB]), expectSource, false],
    ["an Application's commit", application([WEB], { sync: { revision: NEW } }), expectSource, true],
    [
      'one of its sources',
      application([WEB], { spec: { sources }, sync: { revisions: ['2.0.0', NEW] } }),
      expectSource,
      true,
    ],
  ])('with %s', ([, parent, wanted, passes]) => {
    expect(judged([parent, ...rollout([UP])], { expectSource: wanted }).reason).toBe(
      passes ? 'Ready' : 'SourceNotExpected',
    );
  });

  test('is not failed by the commit before, which the new one fixes', () => {
    const run = new ScriptedRun([kustomization([WEB]), ...rollout([NOT_FOUND])], { expectSource });
    expect(run.at(200, [kustomization([WEB], { applied: NEW }), ...rollout([UP])]).ending).toBe('ready at 200');
  });

  test('names the cause while the health check of the new commit is running', () => {
    const objects = [kustomization([WEB], { attempted: NEW, isReady: false }), ...rollout([NOT_FOUND])];
    expect(endingOf(objects, { expectSource })).toBe('failed at 60');
  });

  test.for([
    ['the same source', 'repo', 'timeout at 600'],
    ['another source', 'platform', 'ready at 0'],
  ])('and a nested object with %s at another commit', ([, name, ending]) => {
    const child = kustomization([], { name: 'child', spec: { sourceRef: { kind: 'GitRepository', name } } });
    expect(endingOf([kustomization([CHILD], { applied: NEW }), child], { expectSource })).toBe(ending);
  });

  test('and a nested chart, grandchild or Application that follows the same repository', () => {
    const sourceRef = { kind: 'GitRepository', name: 'repo' };
    const chart = helmRelease([], { spec: { chart: { spec: { sourceRef, reconcileStrategy: 'Revision' } } } });
    const middle = kustomization([[chart.apiVersion, chart.kind, 'shop']], {
      name: 'child',
      spec: { sourceRef: { kind: 'Bucket', name: 'b' } },
    });
    expect(endingOf([kustomization([CHILD], { applied: NEW }), middle, chart], { expectSource })).toBe(
      'timeout at 600',
    );

    const spec = { source: { repoURL: 'https://example.com/shop.git' } };
    const root = application([['argoproj.io/v1alpha1', 'Application', 'child']], { spec, sync: { revision: NEW } });
    const child = application([], { spec });
    expect(endingOf([root, { ...child, metadata: { ...child.metadata, name: 'child' } }], { expectSource })).toBe(
      'timeout at 600',
    );
  });

  test('needs a target that has a source, and a revision that is no branch', () => {
    expect(new ScriptedRun(rollout([UP]), { expectSource }).report.error.reason).toBe('InvalidInput');
    expect(() => new ScriptedRun([kustomization([])], { expectSource: 'main' })).toThrow(/git rev-parse/);
  });
});
