import fc from 'fast-check';
import { expect, test } from 'vitest';
import { adoptedEntries } from '../../../src/deploy/ownership/adoption.js';
import { handoverPatch, isHandoverDone } from '../../../src/deploy/ownership/handover.js';
import { describeManager } from '../../../src/deploy/ownership/managers.js';
import { toClientSide } from '../../../src/deploy/ownership/to-client.js';
import { toServerSide } from '../../../src/deploy/ownership/to-server.js';
import { ANNOTATION, entry, fields, LAST, owners, thing, US } from './support.js';

const CLIENT = 'kubectl-client-side-apply/Update';

test.each([
  [CLIENT, false, true],
  ['ci/Update', true, true],
  ['kubectl-create/Update', false, false],
  ['kubectl/Apply', false, true],
  ['kubectl-last-applied/Apply', true, true],
  ['kubectl/Update', false, false],
  ['us/Update/scale', false, false],
  ['argocd-controller/Update', true, false],
  ['helm/Update', true, false],
  ['pulumi-kubernetes/Update', true, false],
  ['before-first-apply/Update', true, false],
])('%s (owns the annotation: %s) is adopted: %s', (who, ownsAnnotation, expected) => {
  const live = thing({}, [entry(who, ownsAnnotation ? ANNOTATION : 'data.a')]);
  expect(adoptedEntries(live, US).length > 0).toBe(expected);
});

test('a default that might come back different is left without an owner, unless someone wrote it', () => {
  const paths = ['spec.replicas', 'spec.containers.[a].imagePullPolicy', 'spec.dnsPolicy'];
  const ours = (who, written) => owners(toServerSide(thing({}, [entry(who, ...paths)], written), US, {})).us;
  expect(ours(CLIENT, {})).toEqual(['spec.dnsPolicy']);
  expect(ours(CLIENT, { spec: { replicas: 2 } })).toEqual(['spec.dnsPolicy', 'spec.replicas']);
  expect(ours('kubectl/Apply', undefined)).toHaveLength(3);
});

test.each([
  ['dropped replicas are given up', { replicas: 3 }, ['spec.replicas', 'spec.a'], {}, ['spec.a']],
  [
    'rollingUpdate is taken for Recreate',
    { strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1 } } },
    [],
    { strategy: { type: 'Recreate' } },
    ['spec.strategy.rollingUpdate', 'spec.strategy.rollingUpdate.maxSurge'],
  ],
  [
    'the alias of a dropped account is taken',
    {},
    ['spec.template.spec.serviceAccountName'],
    {},
    ['spec.template.spec.serviceAccount', 'spec.template.spec.serviceAccountName'],
  ],
])('before an apply, %s', (_, spec, owned, wanted, expected) => {
  const live = thing({ spec }, [entry('us/Apply', ...owned)]);
  expect(owners(toServerSide(live, US, { desired: thing({ spec: wanted }) })).us).toEqual(expected);
});

test("on an untracked object, others' keys and items get an owner and defaults do not", () => {
  const live = thing(
    { data: { a: '1', b: '2' }, spec: { env: [{ name: 'A' }, { name: 'B' }], dnsPolicy: 'x' } },
    [],
    {},
  );
  expect(owners(toServerSide(live, US, { annotationFields: fields('data.a', 'spec.env.[A]') }))).toEqual({
    us: ['data.a', 'spec.env[name=A]'],
    'before-first-apply': ['data.b', 'spec.env[name=B]'],
  });
});

test.each([
  [['v1beta1'], 'v1beta1'],
  [[], 'v1'],
])('with %j still served, an old entry is labelled %s', (servedVersions, expected) => {
  const live = thing({}, [{ ...entry(CLIENT, 'data.a'), apiVersion: 'v1beta1' }]);
  expect(toServerSide(live, US, { servedVersions }).entries[0].apiVersion).toBe(expected);
});

test('a handover loses no field, leaves other managers alone and is done after one patch', () => {
  const managers = fc.subarray([CLIENT, 'us/Apply', 'kubectl/Apply', 'helm/Update', 'hpa/Update/scale']);
  const keys = fc.subarray(['data.a', 'data.b', 'data.c'], { minLength: 1 });
  const property = fc.property(managers, fc.infiniteStream(keys), (names, stream) => {
    const entries = names.map((who) => entry(who, ...stream.next().value));
    const handover = toServerSide(thing({}, entries), US, {});
    const everything = (each) => new Set(Object.values(owners(each)).flat());
    expect(everything(handover)).toEqual(everything({ entries }));
    const others = (list) => list.filter(({ manager }) => manager === 'helm' || manager === 'hpa');
    expect(others(handover.entries)).toEqual(others(entries));
    const after = thing({}, handover.entries);
    expect(isHandoverDone(after, toServerSide(after, US, {}))).toBe(true);
  });
  fc.assert(property, { seed: 1 });
});

test('the patch is guarded, and removes the annotation only if there is one', () => {
  const operations = (live) => handoverPatch(live, toServerSide(live, US, {})).map(({ op, path }) => `${op} ${path}`);
  const always = ['replace /metadata/resourceVersion', 'add /metadata/managedFields'];
  expect(operations(thing({}, [entry(CLIENT, 'data.a')]))).toEqual(always);
  expect(operations(thing({}, [entry(CLIENT, 'data.a')], {}))).toEqual([
    ...always,
    `remove /metadata/annotations/${LAST.replace('/', '~1')}`,
  ]);
});

test("the move back to client-side apply writes only our fields, in kubectl's spelling", () => {
  const body = { metadata: { labels: { theirs: '1' } }, data: { b: '<', a: '1' }, spec: { limits: { theirs: 1 } } };
  const ours = entry('us/Apply', 'data.a', 'data.b', 'metadata.labels', 'spec.limits');
  expect(toClientSide(thing(body, [ours, entry('other/Update', 'spec.limits.theirs')]), US).annotation).toBe(
    '{"apiVersion":"v1","data":{"a":"1","b":"\\u003c"},"kind":"Thing","metadata":{"annotations":{},"name":"x"}}\n',
  );
});

test.each([
  ['kubectl/Update/scale', '`kubectl scale`'],
  ['kube-controller-manager/Update/scale', 'an autoscaler'],
  ['kubectl-edit/Update', '`kubectl edit`'],
  ['kustomize-controller/Apply', 'Flux'],
  ['constructor/Update', 'another program'],
])('%s is %s', (who, words) => {
  expect(describeManager(entry(who))).toBe(words);
});
