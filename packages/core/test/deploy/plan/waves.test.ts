import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Schedule } from '../../../src/deploy/execute/schedule.js';
import { writeOrderOf } from '../../../src/deploy/plan/order.js';
import { deletionGroupsOf } from '../../../src/deploy/plan/sequence.js';
import { phasesOf } from '../../../src/deploy/plan/steps.js';
import { wavesOf } from '../../../src/deploy/plan/waves.js';
import { DEPLOY_OPERATIONS, eventsAt, hookOf } from '../../../src/model/hooks.js';
import { keyOf, refOf } from '../../../src/model/object.js';

const thing = (apiVersion, kind, name, annotations = {}, more = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: 'n', annotations },
  ...more,
});
const map = (name, annotations?) => thing('v1', 'ConfigMap', name, annotations);
const job = (name, annotations?, spec = {}) =>
  thing('batch/v1', 'Job', name, annotations, { spec: { template: { spec: { containers: [], ...spec } } } });
const helm = (events, weight?) => ({ 'helm.sh/hook': events, ...(weight && { 'helm.sh/hook-weight': weight }) });
const argo = (hook) => ({ 'argocd.argoproj.io/hook': hook });
const wave = (number) => ({ 'argocd.argoproj.io/sync-wave': `${number}` });
const after = (...names) => ({ 'config.kubernetes.io/depends-on': names.map((name) => `batch/Job/${name}`).join() });
const namespace = (annotations?) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'n', annotations } });

function waveInputsOf(objects, existing = []) {
  const positions = writeOrderOf(objects.map((object) => ({ object })));
  return objects.map((desired) => {
    const [key, hook] = [keyOf(refOf(desired)), hookOf(desired)];
    return {
      ...positions.get(key),
      key,
      desired,
      live: existing.includes(desired.metadata.name) ? desired : undefined,
      events: hook ? eventsAt(hook, DEPLOY_OPERATIONS) : [],
    };
  });
}
const nameIn = (key) => key.split('/').at(-1);
const layoutOf = (objects, existing?) =>
  wavesOf(waveInputsOf(objects, existing))
    .map(({ entries }) => entries.map(({ key }) => nameIn(key)).join(' '))
    .join(' | ');

const USING = { serviceAccountName: 'account', volumes: [{ configMap: { name: 'used' } }] };
const RBAC = 'rbac.authorization.k8s.io/v1';
const ACCOUNT = [
  thing('v1', 'ServiceAccount', 'account'),
  thing(RBAC, 'Role', 'role'),
  thing(
    RBAC,
    'RoleBinding',
    'binding',
    {},
    { roleRef: { kind: 'Role', name: 'role' }, subjects: [{ kind: 'ServiceAccount', name: 'account' }] },
  ),
];

test.for([
  ['a plain set is one wave', [map('a'), job('b')], 'a b'],
  [
    'waves are numbers, not text',
    [map('c', wave(10)), map('b', wave(9)), map('a', wave(-1)), map('z', wave('soon'))],
    'a | z | b | c',
  ],
  [
    "Helm's hooks go singly, by weight and name",
    [job('b', helm('pre-install')), job('a', helm('pre-upgrade')), job('c', helm('pre-install', '-5')), map('m')],
    'c | a | b | m',
  ],
  [
    'unless they start nothing',
    [map('b', helm('pre-install')), map('a', helm('pre-install')), job('c', helm('pre-install'))],
    'a b | c',
  ],
  [
    "Argo CD's go together",
    [
      job('b', argo('PreSync')),
      job('a', argo('PreSync')),
      job('s', argo('Sync')),
      map('m'),
      job('p', argo('PostSync')),
    ],
    'b a | s m | p',
  ],
  ['a hook comes before every wave', [map('m', wave(-9)), job('h', { ...argo('PreSync'), ...wave(9) })], 'h | m'],
  ['a hook may run twice', [map('m'), job('h', helm('pre-install,pre-upgrade,post-upgrade'))], 'h | m | h'],
  ['a weight means nothing on a member', [map('a', { 'helm.sh/hook-weight': '5' }), map('b')], 'a b'],
  [
    'a new Namespace comes with the first object in it',
    [namespace(), job('h', helm('pre-install')), map('m')],
    'h n | m',
  ],
  [
    'and so does what a hook uses',
    [job('h', helm('pre-upgrade'), USING), map('used'), map('m'), ...ACCOUNT],
    'h used account role binding | m',
  ],
  ['but not a quota', [job('h', helm('pre-install')), thing('v1', 'ResourceQuota', 'q')], 'h | q'],
  [
    'a dependant moves behind its gate',
    [job('h', { ...helm('pre-install'), ...after('db') }), job('db'), map('m', wave(-1))],
    'm | h db',
  ],
])('%s', ([, objects, layout]) => {
  expect(layoutOf(objects)).toBe(layout);
});

test('what exists already stays behind the hook', () => {
  expect(layoutOf([job('h', helm('pre-upgrade'), USING), map('used')], ['used'])).toBe('h | used');
});

test('every plan of waves runs to its end, and no write overtakes an earlier wave, webhook or not', () => {
  const annotations = fc.constantFrom(
    {},
    wave(-1),
    wave(1),
    helm('pre-install'),
    helm('pre-install,post-install', '2'),
    argo('Sync'),
    argo('PreSync,PostSync'),
  );
  const member = fc.record({ annotations, gate: fc.option(fc.nat(5)), isRefused: fc.boolean() });
  fc.assert(
    fc.property(fc.array(member, { minLength: 1, maxLength: 7 }), fc.infiniteStream(fc.nat()), (members, picks) => {
      const objects = waveInputsOf(
        members.map(({ annotations, gate }, index) =>
          job(`j${index}`, { ...annotations, ...(gate !== null && gate < index && after(`j${gate}`)) }),
        ),
      );
      const waves = wavesOf(objects).map(({ entries }) => ({
        isAwaited: true,
        checkpoint: { ref: refOf(objects[0].desired) },
        sources: entries.map(({ key, event }) => {
          const { desired, stage, gates } = objects.find((each) => each.key === key);
          return {
            ref: refOf(desired),
            stage,
            gates,
            prerequisites: [],
            exists: false,
            isUnchecked: false,
            recreates: Boolean(event),
          };
        }),
      }));
      const phases = phasesOf(waves);
      const [steps, schedule, running, done] = [phases.flat(), new Schedule(phases), [], new Set()];
      expect(new Set(steps.map(({ id }) => id)).size).toBe(steps.length);
      expect(steps.filter(({ goal }) => goal === 'passed')).toHaveLength(waves.length);
      do {
        for (const step of schedule.next()) {
          const checkpoint = steps.findLastIndex(
            (each, index) => each.goal === 'passed' && index < steps.indexOf(step),
          );
          expect(steps.slice(0, checkpoint + 1).filter(({ id }) => !done.has(id))).toEqual([]);
          if (step.action === 'write' && members[step.ref.name.slice(1)].isRefused) schedule.defer(step.id, []);
          running.push(step);
        }
        const [step] = running.splice(picks.next().value % running.length, 1);
        expect(step, 'the plan is stuck').toBeDefined();
        schedule.done(step.id);
        done.add(step.id);
      } while (done.size < steps.length);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.for([
  [
    'the reverse of the stages',
    [
      namespace(),
      map('map'),
      job('job'),
      thing('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'hook'),
    ],
    'hook | job | map | n',
  ],
  [
    'a custom resource before its operator',
    [job('operator'), thing('example.com/v1', 'Widget', 'widget')],
    'widget | operator',
  ],
  [
    'the reverse of the waves, a Namespace apart',
    [map('late', wave(1)), job('early', wave(-1)), namespace(wave(5))],
    'late | early | n',
  ],
  ['a dependant before its gate', [job('a'), job('b', after('a')), map('c', after('b'))], 'c | b | a'],
  [
    'a cycle or a bad annotation stops nothing',
    [job('a', after('b')), job('b', after('a')), map('c', { 'config.kubernetes.io/depends-on': '?' })],
    'a | b | c',
  ],
])('objects are deleted in order: %s', ([, objects, order]) => {
  expect(
    deletionGroupsOf(objects)
      .map(({ removes }) => removes.map(({ name }) => name).join(' '))
      .join(' | '),
  ).toBe(order);
});
