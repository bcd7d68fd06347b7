import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DEPENDS_ON, writeOrderOf } from '../../../src/deploy/plan/order.js';

const manifest = (apiVersion, kind, name = 'x', dependsOn = '') => ({
  object: { apiVersion, kind, metadata: { name, annotations: { [DEPENDS_ON]: dependsOn } } },
});

test.each([
  ['v1', 'Namespace', 0],
  ['apiextensions.k8s.io/v1', 'CustomResourceDefinition', 0],
  ['v1', 'Secret', 1],
  ['rbac.authorization.k8s.io/v1', 'Role', 1],
  ['v1', 'Pod', 2],
  ['example.com/v1', 'Namespace', 2],
  ['admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 3],
  ['apiregistration.k8s.io/v1', 'APIService', 3],
])('%s %s is written in stage %i', (apiVersion, kind, stage) => {
  expect([...writeOrderOf([manifest(apiVersion, kind)]).values()]).toMatchObject([{ stage }]);
});

test('no object is in an earlier stage than one that it waits for', () => {
  const types = fc.constantFrom(['v1', 'ConfigMap', ''], ['batch/v1', 'Job', 'batch'], ['v1', 'Namespace', '']);
  const property = fc.property(fc.array(fc.tuple(types, fc.nat()), { minLength: 2 }), (nodes) => {
    const parentOf = (index) => nodes[index][1] % index;
    const manifests = nodes.map(([[apiVersion, kind]], index) => {
      const [, parentKind, group] = index > 0 ? nodes[parentOf(index)][0] : [];
      return manifest(apiVersion, kind, `n${index}`, index > 0 ? `${group}/${parentKind}/n${parentOf(index)}` : '');
    });
    const positions = [...writeOrderOf(manifests.reverse())];
    const stageOf = (index) => positions.find(([key]) => key.endsWith(`/n${index}`))[1].stage;
    return nodes.every((_, index) => index === 0 || stageOf(index) >= stageOf(parentOf(index)));
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['batch/Job/x', 'forms a cycle: job/x -> job/x'],
  ['job/migrate', 'must be GROUP/namespaces/NAMESPACE/KIND/NAME'],
])('depending on %s is an error', (dependsOn, message) => {
  expect(() => writeOrderOf([manifest('batch/v1', 'Job', 'x', dependsOn)])).toThrow(message);
});
