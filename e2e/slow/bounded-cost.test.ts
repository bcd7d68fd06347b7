// Input that is large or has no end gets a result or a refusal, even with a small heap.
import { startChild } from '../support/child.js';
import { configMap } from '../support/manifests.js';
import { PLUGIN } from '../support/plugin.js';
import { test } from '../support/test.js';

const heapOf = (mib) => ({ NODE_OPTIONS: `--max-old-space-size=${mib}` });
const env = heapOf(512);
const range = (length, make) => Array.from({ length }, (_, index) => make(index));
const filling = (bytes, text) => text.repeat(bytes / text.length);
const JSON_HEAD = '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},';
const YAML_HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n';

test('30 MB of tiny values are refused, with the place and the limit', async ({ ns, expect }) => {
  const maps = `[${filling(30e6, '{},')}{}]`;
  for (const [text, limit] of [
    [maps, /more than [\d,]+ objects/],
    [`${JSON_HEAD}"v":${maps}}`, /1,000,000 keys and values/],
    [`${YAML_HEAD}v: ${maps}`, /1,000,000 keys and values/],
    [`${YAML_HEAD}v: "${filling(30e6, 'a\\n')}"`, /2,000,000 line breaks/],
  ]) {
    ns.file('big', text);
    for (const command of [['diff'], ['why', '--local']]) {
      const { code, stderr } = await ns.plugin([...command, '-f', 'big'], { env });
      expect([code, stderr]).toEqual([
        2,
        expect.stringMatching(new RegExp(`^error: big:\\d+: .*${limit.source}.*\n$`)),
      ]);
    }
  }
});

test('objects that each keep to the limit are refused when together they hold too many values', async ({
  ns,
  expect,
}) => {
  const input = `${JSON_HEAD}"v":[${filling(3e5, '{},')}{}]}`.repeat(100);
  const { code, stderr } = await ns.plugin(['diff', '-f', '-'], { input, env });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^error: <stdin>:1: .*5,000,000 keys and values/)]);
});

test('an input that keeps to every limit is refused if the heap is too small for it', async ({ ns, expect }) => {
  const input = `${JSON_HEAD}"v":[${filling(3e5, '{},')}{}]}`.repeat(30);
  const { code, stderr } = await ns.plugin(['diff', '-f', '-'], { input, env: heapOf(128) });
  expect([code, stderr]).toEqual([
    2,
    expect.stringMatching(/^error: <stdin>:1: the input is too large for Node's heap/),
  ]);
});

test('an endless rule file is refused', async ({ ns, expect }) => {
  const { code, stderr } = await ns.plugin(['why', '--rules', '/dev/zero'], { env });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/larger than 4 MiB/)]);
});

test('a value of 400,000 repeated lines has a diff', async ({ ns, expect }) => {
  const withLines = (pattern) =>
    configMap('big', { text: range(400_000, (at) => pattern[at % pattern.length]).join('\n') });
  await ns.apply(withLines('ab'), 'rollout-await');
  const { code, stdout } = await ns.plugin(['diff', '-f', '-'], { input: [withLines('aab')], env });
  expect([code, stdout.slice(-30)]).toEqual([1, expect.stringMatching(/1 object: 1 to update\n$/)]);
});

test('of 8,000 conflicts, ten are listed and all are counted', async ({ ns, expect }) => {
  const withValue = (value) => configMap('many', Object.fromEntries(range(8000, (index) => [`k${index}`, value])));
  await ns.apply(withValue('theirs'), 'someone');
  const input = [withValue('ours')];
  const { code, report } = await ns.plugin(['diff', '-f', '-', '-o', 'json'], { input, env });
  expect([code, report.problems.length, report.problems[10].unlisted]).toEqual([2, 11, 7990]);
  expect(report.objects[0]).toMatchObject({ conflicts: { length: 10 }, conflictCount: 8000, fields: { length: 8000 } });
  expect((await ns.plugin(['diff', '-f', '-'], { input, env })).stdout).toContain('7990 more conflicts');
});

const HEADER = '{"format":"rollout-await-recording","version":1,"settings":{"mode":"follow"}}';
const tickWith = (...inputs) => JSON.stringify({ elapsedMs: 1, now: 1, inputs });

test('a recording with no end is refused', async ({ expect }) => {
  for (const [rest, limit] of [
    ['cat /dev/zero', /^error: -:2: this line is longer than 256 MiB/],
    [`yes '${tickWith()}'`, /^error: -:2000001: a recording may hold 2,000,000 lines/],
    [
      `yes '${tickWith({ type: 'warning', message: 'x'.repeat(50_000) })}'`,
      /^error: -:\d+: .* a pipe may hold 512 MiB/,
    ],
  ]) {
    const script = `{ echo '${HEADER}'; ${rest}; } 2>/dev/null | "$0" replay -`;
    const { code, stderr } = await startChild('sh', ['-c', script, PLUGIN], { env: { ...process.env, ...env } }).result;
    expect([code, stderr]).toEqual([2, expect.stringMatching(limit)]);
  }
});

test('a recording that is larger than the heap replays, from a file and from a pipe', async ({ ns, expect }) => {
  const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, padding: 'x'.repeat(100_000) };
  const ticks = `${tickWith({ type: 'put', feed: '1', object })}\n`.repeat(1000);
  const input = `${HEADER}\n${ticks}${tickWith({ type: 'warning', message: 'the last tick' })}\n`;
  for (const file of [ns.file('long.jsonl', input), '-']) {
    const { code, stderr } = await ns.plugin(['replay', file], { input, env: heapOf(64) });
    expect([code, stderr]).toEqual([0, expect.stringContaining('the last tick')]);
  }
});

test('why --local judges a dump of 100,000 objects', async ({ ns, expect }) => {
  const items = range(10_000, (index) => {
    const [name, labels] = [`app-${index}`, { app: `app-${index}` }];
    const podSpec = { containers: [{ name: 'app', image: 'web:1' }] };
    const spec = { replicas: 4, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec } };
    const status = { observedGeneration: 1, replicas: 4, updatedReplicas: 4, readyReplicas: 4, availableReplicas: 4 };
    const metadata = (uid, owner = undefined) => ({
      name: uid,
      namespace: 'shop',
      uid,
      generation: 1,
      labels,
      ownerReferences: owner && [{ uid: owner, controller: true }],
    });
    const core = (kind, rest) => ({ apiVersion: 'v1', kind, ...rest });
    // The last Deployment's pods have not started.
    const podStatus = { phase: 'Running', conditions: [{ type: 'Ready', status: index < 9999 ? 'True' : 'False' }] };
    return [
      { apiVersion: 'apps/v1', kind: 'Deployment', metadata: metadata(name), spec, status },
      { apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: metadata(`${name}-rs`, name), spec, status },
      core('Service', { metadata: metadata(`${name}-svc`), spec: { selector: labels } }),
      ...range(4, (at) =>
        core('Pod', { metadata: metadata(`${name}-${at}`, `${name}-rs`), spec: podSpec, status: podStatus }),
      ),
      ...range(3, (at) =>
        core('Event', { metadata: metadata(`${name}.${at}`), involvedObject: { uid: `${name}-${at}` } }),
      ),
    ];
  }).flat();
  const input = JSON.stringify({ apiVersion: 'v1', items, kind: 'List' });
  const { code, stdout } = await ns.plugin(['why', '--local', '-f', '-'], { input, env });
  expect([code, stdout.slice(-60)]).toEqual([3, expect.stringMatching(/20000 objects: 19999 ready, 1 progressing\n$/)]);
});
