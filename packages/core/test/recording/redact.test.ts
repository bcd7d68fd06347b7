import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sameJson } from '../../src/model/json.js';
import { redact } from '../../src/recording/redact.js';

const hash = (text) => `#${Buffer.from(text).toString('hex')}`;
const VALUE = 'hunter2';

test.each([
  ['an env value', { containers: [{ env: [{ name: 'A', value: VALUE }] }] }],
  ['env as a map', { spec: { env: { A: VALUE } } }],
  ['env as words', { spec: { extraEnv: [`A=${VALUE}`] } }],
  ["a probe's header", { httpGet: { httpHeaders: [{ name: 'Authorization', value: VALUE }] } }],
  ["a Secret's data", { kind: 'Secret', data: { a: VALUE } }],
  ["a ConfigMap's data", { kind: 'ConfigMap', data: { a: VALUE }, binaryData: { b: VALUE } }],
  ['a Secret inside another object', { spec: { manifest: { kind: 'Secret', stringData: { a: VALUE } } } }],
  [
    "another tool's copy of the manifest",
    { metadata: { annotations: { 'example.com/original': `{"value":"${VALUE}"}` } } },
  ],
  ['a field named like a credential', { spec: { values: { adminPassword: VALUE } } }],
  ['a flag with its value', { args: [`--db-password=${VALUE}`] }],
  ['a flag before its value', { args: ['--token', VALUE] }],
  ['a password in a URL', { args: [`postgres://app:${VALUE}@db/orders`] }],
])('%s is hashed', (_, object) => {
  const text = JSON.stringify(redact(object, hash));
  expect(text).not.toContain(VALUE);
  expect(text).toContain(hash(VALUE).slice(1));
});

test('what rules read is kept', () => {
  const object = {
    metadata: {
      labels: { token: 'a' },
      annotations: { 'deployment.kubernetes.io/revision': '2', 'rollout-await/grace': '5s' },
    },
    spec: {
      containers: [
        {
          image: 'web:1',
          args: ['--port=80'],
          env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }],
        },
      ],
      volumes: [{ secret: { secretName: 'tls' } }],
    },
  };
  expect(redact(object, hash)).toEqual(object);
});

test('templates are equal after redaction exactly when they were before', () => {
  const word = fc.constantFrom('a', 'b', '', '--token=a', '--token=b');
  const template = fc.record({
    annotations: fc.dictionary(word, word, { maxKeys: 1 }),
    args: fc.array(word, { maxLength: 1 }),
    env: fc.array(fc.record({ name: word, value: word }), { maxLength: 1 }),
  });
  const pair = fc
    .tuple(template, template, fc.constantFrom('annotations', 'args', 'env'))
    .map(([a, b, name]) => [a, { ...a, [name]: b[name] }]);
  fc.assert(
    fc.property(pair, ([a, b]) => sameJson(redact(a, hash), redact(b, hash)) === sameJson(a, b)),
    { seed: 5, numRuns: 500 },
  );
});
