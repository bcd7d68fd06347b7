import { expect, test } from 'vitest';
import { withoutNulls } from '../../../src/deploy/ownership/desired.js';
import { filledPlaceholders, withoutKnownPlaceholders } from '../../../src/deploy/ownership/placeholders.js';
import { entry, thing, US } from './support.js';

const FREE = { 'x-kubernetes-preserve-unknown-fields': true };

test.for([
  ['with no schema', undefined, { a: null }, {}],
  ['in a typed field', { properties: { a: { type: 'string' } } }, { a: null }, {}],
  ['in a typed map', { additionalProperties: { type: 'string' } }, { a: null }, {}],
  ['for a free-form object itself', { properties: { a: { type: 'object', ...FREE } } }, { a: null }, {}],
  ['in a free-form field, at any depth', FREE, { a: null, b: [{ c: null }] }, { a: null, b: [{ c: null }] }],
  ['beside typed ones', { ...FREE, properties: { a: { type: 'string' } } }, { a: null, b: null }, { b: null }],
  ["in a list's free-form items", { properties: { a: { items: FREE } } }, { a: [{ b: null }] }, { a: [{ b: null }] }],
  ['in a map of anything', { additionalProperties: FREE }, { a: null }, { a: null }],
  ['in a nullable field', { properties: { a: { type: 'string', nullable: true } } }, { a: null }, { a: null }],
])('a null %s', ([, schema, spec, expected]) => {
  expect(withoutNulls(thing({ spec }), { properties: { spec: schema } }).spec).toEqual(expected);
});

test('metadata is never free-form', () => {
  expect(withoutNulls(thing({ metadata: { labels: { a: null } } }), FREE).metadata.labels).toEqual({});
});

const role = (more) => thing({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', ...more });
const service = (spec) => thing({ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', spec });
const hooks = (clientConfig) =>
  thing({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    webhooks: [{ clientConfig }],
  });
const crd = (clientConfig) =>
  thing({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    spec: { conversion: { webhook: { clientConfig } } },
  });

test.for([
  ["an aggregated role's rules", role({ aggregationRule: {}, rules: [] }), role({ aggregationRule: {} })],
  ["no other role's", role({ rules: [] }), role({ rules: [] })],
  ["a webhook's bundle", hooks({ url: 'u', caBundle: '' }), hooks({ url: 'u' })],
  ['one that is a blank line', crd({ url: 'u', caBundle: 'Cg==' }), crd({ url: 'u' })],
  ["an API service's", service({ group: 'g', caBundle: '' }), service({ group: 'g' })],
  ['but not a real one', service({ caBundle: 'LS0t' }), service({ caBundle: 'LS0t' })],
])('a placeholder is left out: %s', ([, object, expected]) => {
  expect(withoutKnownPlaceholders(object)).toEqual(expected);
});

test.for([
  ['a controller, in a Secret', 'issuer/Update', 'Secret', ['f:a', 'f:caBundle']],
  ['a controller, elsewhere', 'issuer/Update', 'ConfigMap', ['f:caBundle']],
  ['Kubernetes', 'kube-controller-manager/Update', 'ConfigMap', ['f:a', 'f:caBundle']],
  ['a person', 'kubectl-edit/Update', 'Secret', []],
  ['another deploy tool', 'helm/Update', 'Secret', []],
  ['us', 'us/Apply', 'Secret', []],
  ['a manager that we replace', 'ci/Update', 'Secret', []],
])('an empty value filled by %s', ([, who, kind, left]) => {
  const owner = entry(who, 'data.a', 'data.c', 'data.caBundle');
  const live = thing({ kind, data: { a: 'x', c: 'z', caBundle: 'y' } }, [owner]);
  const desired = thing({ kind, data: { a: '', c: 'mine', caBundle: '' } });
  const filled = filledPlaceholders(desired, live, owner.manager === 'ci' ? [owner] : [], US.manager);
  expect(filled.map(({ path }) => path.at(-1))).toEqual(left);
});
