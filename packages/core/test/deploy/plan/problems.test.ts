import { expect, test } from 'vitest';
import { conflictProblem, failedReadAdvice, problemsOfRefusal } from '../../../src/deploy/plan/problems.js';
import { isImmutableChange } from '../../../src/deploy/plan/recreation.js';
import { Masker } from '../../../src/mask/masker.js';
import { ApiError } from '../../../src/model/errors.js';

const invalid = (field, message) =>
  new ApiError(422, `X is invalid: ${field}: ${message}`, { causes: [{ field, message }] });
const untyped = (text) => new ApiError(500, `failed to create typed patch object (a/b; /v1, Kind=X): ${text}`);
const problems = (error, kind = 'Thing') =>
  problemsOfRefusal({ object: { apiVersion: 'v1', kind, metadata: { name: 'x' } } }, error, new Masker()).map(
    ({ reason, message }) => `${reason} ${message}`,
  );

test.each([
  ['Invalid value: {}: field is immutable', true],
  ['Forbidden: field is immutable when `immutable` is set', true],
  ['Invalid value: ["None"]: may not change once set', true],
  ["Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden", true],
  ['Invalid value: "immutable!": a valid label must be alphanumeric', false],
])('%s calls for re-creation: %s', (message, expected) => {
  expect(isImmutableChange(invalid('spec', message))).toBe(expected);
});

test.each([
  [
    invalid('spec.template', `Invalid value: {${'x'.repeat(2000)}}: field is immutable`),
    ['Immutable spec.template: field is immutable'],
  ],
  [invalid('spec', 'Forbidden: spec is immutable\n- a\n+ b'), ['Immutable spec: Forbidden: spec is immutable']],
  [
    untyped('errors:\n  .a: field not declared in schema\n  .env: duplicate entries for key [name="A"]'),
    ['Invalid a: field not declared in schema', 'DuplicateKey env: duplicate entries for key [name="A"]'],
  ],
  [untyped('.a: expected string, got &value.valueUnstructured{Value:1}'), ['Invalid a: expected string, got 1']],
])('refusal %# is cut to the field that matters', (error, expected) => {
  expect(problems(error)).toEqual(expected);
});

test.each([
  invalid('data[a]', 'Invalid value: "s3 \\"cret": not JSON'),
  untyped('.data.a: expected string, got &value.valueUnstructured{Value:map[s3:cret]}'),
  untyped('.data: expected map, got &{line\ns3\ncret}'),
  invalid('metadata.finalizers', 'Invalid value: ["a s3", "cret"]: not both'),
  invalid('metadata.finalizers', 'Duplicate value: "s3cret"'),
])("a Secret's refusal %# hides even a value that is not known to be one", (error) => {
  expect(problems(error, 'Secret').join()).toMatch(/^(?!.*(s3|cret)).*\(hidden\)/);
});

test.for([
  ['it cannot be read: secrets "db" is forbidden: User "ci" cannot get resource "secrets"', /permission/],
  ['it cannot be read: the server is currently unable to handle the request', /once the server answers/],
])('the advice for "%s" fits its cause', ([message, advice]) => expect(failedReadAdvice(message)).toMatch(advice));

test('a conflict over a long value shows where it differs', () => {
  const [live, desired] = ['theirs', 'ours'].map((end) => `${'x'.repeat(500)} ${end}`);
  const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'x' } };
  const { message } = conflictProblem(
    { object },
    { path: 'data.a', manager: 'm', owner: 'o', live, desired, steps: [] },
  );
  expect(message).toMatch(/it is …x+ theirs", and the manifest says …x+ ours"$/);
});
