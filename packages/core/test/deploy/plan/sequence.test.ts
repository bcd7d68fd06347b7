import { expect, test } from 'vitest';
import { isCheckpoint } from '../../../src/deploy/plan/steps.js';
import { object } from '../../support/objects.js';
import { annotated, applyPlan, map, marked, storedWith } from './support.js';

const HELM = 'helm.sh/hook';
const ARGO = 'argocd.argoproj.io/hook';
const podSpec = (container = {}) => ({ template: { spec: { containers: [{ name: 'app', ...container }] } } });
const job = (name, annotations, container?) =>
  object('batch/v1', 'Job', name, { metadata: { annotations }, spec: podSpec(container) });
const web = (container?) => object('apps/v1', 'Deployment', 'web', { spec: podSpec(container) });
const widget = (annotations) => object('example.com/v1', 'Widget', 'widget', { metadata: { annotations } });
const reading = (key) => ({ env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'settings', key } } }] });
const settings = (data) => map('settings', {}, { data });

/** `+` is a write, `?` the beginning of a verdict, `-` a removal and `|` a checkpoint. */
function layoutOf({ phases }) {
  const marks = { write: '+', remove: '-' };
  return phases
    .flat()
    .flatMap((step) => {
      if (isCheckpoint(step)) return '|';
      const mark = step.goal === 'verdict' ? '?' : marks[step.action];
      return mark ? `${mark}${step.ref.name}` : [];
    })
    .join(' ');
}

test.for([
  [
    "Helm's hook that is no Job is judged with the members",
    [widget({ [HELM]: 'pre-upgrade' }), job('h', { [HELM]: 'pre-upgrade', [`${HELM}-weight`]: '1' }), web()],
    '+widget | +h ?h | +web ?web ?widget',
  ],
  ["Argo CD's is waited for", [widget({ [ARGO]: 'PreSync' }), web()], '+widget ?widget | +web ?web'],
  [
    'one that its policy deletes is not judged',
    [widget({ [HELM]: 'pre-upgrade', [`${HELM}-delete-policy`]: 'hook-succeeded' }), web()],
    '+widget | -widget +web ?web',
  ],
  ['a later one is judged last', [widget({ [HELM]: 'post-upgrade' }), web()], '+web ?web | +widget | ?widget |'],
  [
    "Argo CD's delete policy waits for the whole run",
    [job('h', { [ARGO]: 'PreSync', [`${ARGO}-delete-policy`]: 'HookSucceeded' }), web()],
    '+h ?h | +web ?web | -h',
  ],
  [
    'a later hook that the pods name is written with them',
    [annotated(settings({ a: '1' }), { [HELM]: 'post-upgrade' }), web(reading('a'))],
    '+settings ?settings +web ?web',
  ],
])('%s', ([, set, layout]) => {
  expect(layoutOf(applyPlan(storedWith([web()]), set))).toBe(layout);
});

test('tests come after the later hooks and before the pruning, and only if they are asked for', () => {
  const set = [job('t', { [HELM]: 'test' }), job('h', { [HELM]: 'post-upgrade' }), web()];
  const stored = storedWith([web(), map('old')]);
  expect(layoutOf(applyPlan(stored, set, { tests: true }))).toBe('+web ?web | +h ?h | | +t ?t | -old');
  expect(layoutOf(applyPlan(stored, set))).toBe('+web ?web | +h ?h | | -old');
});

test.for([
  ['an upgrade', true, {}, [], 'whenReady'],
  ['an install', false, {}, [], 'whenPodsWait'],
  ['an install with a PostSync hook too', false, {}, [job('sync', { [ARGO]: 'PostSync' })], 'whenReady'],
  ['--early-post-hooks', true, { earlyPostHooks: true }, [], 'atOnce'],
  ['--wait=false', false, { wait: false }, [], undefined],
])('when a later hook starts in %s', ([, isInstalled, options, more, starts]) => {
  const stored = isInstalled ? storedWith([web()]) : storedWith([], { isInstalled, revisions: [] });
  const plan = applyPlan(stored, [web(), job('h', { [HELM]: 'post-install,post-upgrade' }), ...more], options);
  expect(plan.phases.flat().find(({ checkpoint }) => checkpoint?.postHook)?.checkpoint.postHook.starts).toBe(starts);
});

test.for([
  ['a new key', 'pre-upgrade', reading('added'), { changed: 'old', dropped: 'old', added: 'new' }],
  [
    'every key',
    'pre-upgrade',
    { envFrom: [{ configMapRef: { name: 'settings' } }] },
    { changed: 'old', dropped: 'old', added: 'new' },
  ],
  ['an old key', 'pre-upgrade', reading('changed'), undefined],
  ['a new key', 'post-upgrade', reading('added'), undefined],
])('what is written ahead for a hook that reads %s at %s', ([, event, container, data]) => {
  const stored = storedWith([settings({ changed: 'old', dropped: 'old' })]);
  const plan = applyPlan(stored, [settings({ changed: 'new', added: 'new' }), job('h', { [HELM]: event }, container)]);
  expect(plan.objects.get('ConfigMap/shop/settings').variants?.[0].desired.data).toEqual(data);
});

test.for([
  ['is dropped beside a delete hook of its name', [], 'pre-delete', true],
  ['is dropped beside the install hook that shared its name', ['pre-install'], 'pre-install', true],
  ['becomes an install hook', [], 'pre-install', false],
])('a member that %s', ([, earlier, event, isPruned]) => {
  const hook = (name) => annotated(map('twin'), { [HELM]: name });
  const members = [map('a'), map('twin')];
  const live = members.map((each) => marked(each));
  const plan = applyPlan(storedWith([...members, ...earlier.map(hook)]), [map('a'), hook(event)], { live });
  expect(plan.removals.has('ConfigMap/shop/twin')).toBe(isPruned);
  expect(plan.warnings.some((text) => text.includes('configmap/twin is now a hook'))).toBe(!isPruned);
});

test.for([
  ['a changed value', { a: 'Mg==' }, { from: ['helm'] }, ['SecretChanged']],
  ['a dropped key', { b: 'MQ==' }, { from: ['helm'] }, ['SecretChanged']],
  ['a changed value, by force', { a: 'Mg==' }, { forceConflicts: true }, ['SecretChanged']],
  ['a changed value, with preflight off', { a: 'Mg==' }, { from: ['helm'], preflight: 'off' }, ['SecretChanged']],
  ['a new key', { a: 'MQ==', b: 'Mg==' }, { from: ['helm'] }, []],
  ['a waived change', { a: 'Mg==' }, { from: ['helm'], waive: ['SecretChanged:secret/db'] }, []],
  ["another Secret's waiver", { a: 'Mg==' }, { from: ['helm'], waive: ['SecretChanged:secret/x'] }, ['SecretChanged']],
])("taking a Secret of Helm's with %s", ([, data, options, reasons]) => {
  const managedFields = [{ manager: 'helm', operation: 'Update', fieldsV1: {} }];
  const live = [object('v1', 'Secret', 'db', { metadata: { managedFields }, data: { a: 'MQ==' } })];
  const plan = applyPlan(storedWith([]), [object('v1', 'Secret', 'db', { data })], { live, ...options });
  expect(plan.problems.map(({ reason }) => reason)).toEqual(reasons);
});
