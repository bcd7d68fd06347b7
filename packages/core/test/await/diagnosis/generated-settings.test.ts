import { expect, test } from 'vitest';
import { bySource } from '../../../src/deploy/diff/source-lists.js';
import { Masker } from '../../../src/mask/masker.js';
import { keyChanges } from '../../../src/model/key-changes.js';
import { judgeObjects } from '../../../src/verbs/judge-objects.js';
import { crashed, object, rollout, START, UP } from '../../support/objects.js';

const OLD = 'cfg-4dt2gg64d5';
const NEW = 'cfg-8c2g278btt';
const from = (...names) => names.map((name) => ({ configMapRef: { name } }));

test.for([
  ['a new hash', from('a', OLD), from('a', NEW), ['app.envFrom[1].configMapRef.name']],
  ['a new hash and a new source', from(OLD), from('a', NEW), ['app.envFrom[0]', 'app.envFrom[1].configMapRef.name']],
  ['a source less', from('a', 'b'), from('a'), ['app.envFrom[1]']],
  ['another order', from('a', OLD), from(NEW, 'a'), ['app.envFrom']],
])('envFrom with %s', ([, before, after, paths]) => {
  expect(bySource({ path: 'app.envFrom', before, after }).map(({ path }) => path)).toEqual(paths);
});

test.for([
  ['ConfigMap', { data: { A: 'ok', S: '1' } }, { data: { A: 'bad', S: '1' } }, { before: 'ok', after: 'bad' }],
  ['ConfigMap', {}, { data: { A: '' } }, { change: 'added', after: '' }],
  ['ConfigMap', { binaryData: { A: 'AA==' } }, { binaryData: { A: 'AQ==' } }, {}],
  ['ConfigMap', { data: { A: 'x'.repeat(20_000) } }, {}, { change: 'removed' }],
  ['Secret', { data: { A: 'b2s=' } }, { data: { A: 'YmFk' } }, {}],
])('the keys of two of kind %s (%#)', ([kind, old, next, expected]) => {
  expect(keyChanges({ kind, ...old }, { kind, ...next })).toEqual([{ key: 'A', change: 'changed', ...expected }]);
});

test.for([
  ['DB_PASSWORD', 'sesame'],
  ['DSN', 'postgres://app:sesame@db/shop'],
  ['app.ini', 'level = 1\npassword = open sesame\n'],
  ['app.yaml', 'db:\n  apiKey: sesame\n'],
  ['app.yaml', 'token: |\n  sesame\n'],
  ['tls.pem', '-----BEGIN PRIVATE KEY-----\nsesame\n'],
])('a password in the key %s stays hidden (%#)', ([key, after]) => {
  const change = { forerunner: OLD, keys: [{ key, change: 'added', after }] };
  expect(JSON.stringify(new Masker().outgoing(change))).not.toContain('sesame');
  expect(new Masker({ showSecrets: true }).outgoing(change)).toEqual(change);
});

test.for([
  ['both', [OLD, NEW], [{ key: 'MODE', change: 'changed', before: OLD, after: NEW }]],
  ['only one', [NEW], undefined],
])('a dump with %s of the ConfigMaps', async ([, names, keys]) => {
  const objects = rollout([crashed(3)], { old: [UP] });
  for (const [index, name] of [NEW, NEW, OLD].entries())
    objects[index].spec.template.spec.containers[0].envFrom = from(name);
  const maps = names.map((name) => object('v1', 'ConfigMap', name, { data: { MODE: name } }));
  const manifests = [...objects, ...maps].map((each) => ({ object: each }));
  const report = await judgeObjects(manifests, { now: START, select: (each) => each === objects[0] });
  const [, replaced] = report.objects[0].changes;
  expect([replaced.forerunner, replaced.object.name, replaced.keys]).toEqual([OLD, NEW, keys]);
});
