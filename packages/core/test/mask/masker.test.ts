import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fieldChanges } from '../../src/deploy/diff/field-changes.js';
import { Masker } from '../../src/mask/masker.js';
import { isSecret } from '../../src/mask/secret-fields.js';
import { withoutColourCodes } from '../../src/mask/terminal-codes.js';

const secret = ({ metadata = {}, ...body } = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 's', ...metadata },
  ...body,
});
const base64 = (text) => Buffer.from(text).toString('base64');
const shown = (object) => new Masker().states(object, [{}, object])[1];

function knowing(...objects) {
  const masker = new Masker();
  for (const object of objects) masker.learn(object);
  return masker;
}

describe('in a diff', () => {
  test('every value is hidden and every change kept', () => {
    const data = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.constantFrom('czNjcmV0MQ==', 'czNjcmV0Mg=='));
    const withCopy = (data) =>
      secret({ data, metadata: { labels: data, annotations: { 'example.com/copy': JSON.stringify({ data }) } } });
    const property = fc.property(data.map(withCopy), data.map(withCopy), (before, after) => {
      const masked = new Masker().states(after, [before, after]);
      const paths = (pair) => fieldChanges(...pair).map(({ path }) => path);
      expect(JSON.stringify(masked)).not.toContain('czNjcmV0');
      expect(paths(masked)).toEqual(paths([before, after]));
    });
    fc.assert(property, { seed: 1 });
  });

  test('a value is hidden, and known, wherever it has slipped to and in whatever shape', () => {
    const tops = ['data', 'stringData', 'stringdata', 'password', 'type', 'immutable', 'spec', 'status'];
    const inMetadata = ['stringData', 'password', 'finalizers', 'ownerReferences', 'managedFields', 'generation'];
    const place = fc.constantFrom(
      ...tops.map((name) => [name]),
      ...inMetadata.map((name) => ['metadata', name]),
      ...['labels', 'annotations', 'generateName', 'uid'].map((name) => ['metadata', name, 'password']),
    );
    const value = fc.constantFrom('hunter2', 'two words hunter2', 'a: b\nc: hunter2\n', { 'password=hunter2': 'x' });
    const wrappers = fc.array(fc.constantFrom('list', 'password', 'value'), { maxLength: 3 });
    const wrap = (inner, key) => (key === 'list' ? [inner] : { [key]: inner });
    const property = fc.property(place, wrappers, value, (place, wrappers, value) => {
      const object = secret([...place, ...wrappers].reduceRight(wrap, value));
      expect(JSON.stringify(shown(object))).not.toContain('hunter2');
      if (typeof value === 'string') expect(knowing(object).text(`got ${value}`)).not.toContain('hunter2');
    });
    fc.assert(property, { seed: 2, numRuns: 1000 });
  });

  test('what belongs in a Secret is shown', () => {
    const object = secret({
      type: 'kubernetes.io/tls',
      immutable: true,
      metadata: {
        namespace: 'shop',
        labels: { app: 'web', 'app.kubernetes.io/part-of': 'shop', backup: 'true' },
        annotations: { 'example.com/note': 'rotated in May' },
        finalizers: ['example.com/hold'],
        ownerReferences: [{ apiVersion: 'v1', kind: 'Pod', name: 'a', uid: '1', controller: true }],
      },
    });
    const data = { 'tls.key': base64('hunter2') };
    expect(shown({ ...object, data })).toEqual({ ...object, data: { 'tls.key': '(hidden)' } });
  });

  test.each(['user hunter2', 'stringData: {a: earlier}', 'note\npassword: slipped'])(
    'the annotation %j is hidden despite its prefix',
    (text) => {
      const object = secret({ data: { a: base64('hunter2') }, metadata: { annotations: { 'example.com/a': text } } });
      expect(shown(object).metadata.annotations).toEqual({ 'example.com/a': '(hidden)' });
    },
  );
});

describe('in a text', () => {
  test('a value is hidden plain, quoted and in base64', () => {
    const values = fc.string({ unit: 'grapheme' }).map((text) => `s3${text}cret`);
    const property = fc.property(values, fc.boolean(), (value, isEncoded) => {
      const masker = knowing(secret(isEncoded ? { data: { a: base64(value) } } : { stringData: { a: value } }));
      for (const form of [value, base64(value), JSON.stringify(value).slice(1, -1)]) {
        expect(masker.text(`«${form}»`)).toBe('«(hidden)»');
      }
    });
    fc.assert(property, { seed: 1 });
  });

  test.each([
    [['app'], 'cannot apply "app"', 'cannot apply "(hidden)"'],
    [['abcdefgh', 'efghijkl'], 'is abcdefghijkl.', 'is (hidden).'],
    [['<p&ss>'], 'is "\\u003cp\\u0026ss\\u003e"', 'is "(hidden)"'],
    [['user: me\npassword: swordfish'], 'bad line password: swordfish', 'bad line (hidden)'],
    [['postgres://app:hunter2@db.example.com'], 'hunter2 for db.example.com', '(hidden) for db.example.com'],
    [['', ' '], 'a  b', 'a  b'],
  ])('the values %j make of %j: %s', (values, text, expected) => {
    expect(knowing(secret({ stringData: { ...values } })).text(text)).toBe(expected);
  });

  test('so are earlier values in the last-applied annotation, and values learnt later', () => {
    const copy = JSON.stringify(secret({ stringData: { a: 'earlier' } }));
    const masker = knowing(secret({ metadata: { annotations: { 'example.com/last-applied': copy } } }));
    expect(masker.text('Secret: earlier, later')).toBe('Secret: (hidden), later');
    masker.learn(secret({ data: { a: base64('later') } }));
    expect(masker.text('Secret: earlier, later')).toBe('Secret: (hidden), (hidden)');
  });

  test('a path keeps a key that equals a value, and loses one that holds a value', () => {
    const masker = knowing(secret({ stringData: { password: 'password', 'pin=1234': '' } }));
    expect(masker.paths('data.password, data[pin=1234]')).toBe('data.password, data[(hidden)]');
  });
});

test.each([
  [['data', 'a'], '(hidden)'],
  [['metadata', 'labels', 'password'], '(hidden)'],
  [['metadata', 'labels', 'app'], 'theirs'],
])('a conflict over %j shows %s', (path, expected) => {
  expect(new Masker().field(secret(), path, path.join('.'), ['theirs', 'ours'])[0]).toBe(expected);
});

test('showSecrets hides nothing, yet still knows the values for a recording', () => {
  const [masker, object] = [new Masker({ showSecrets: true }), secret({ stringData: { a: 'hunter2' } })];
  masker.learn(object);
  expect(masker.states(object, [{}, object])).toEqual([{}, object]);
  expect(masker.refusal(object, 'Invalid value: "hunter2"')).toBe('Invalid value: "hunter2"');
  expect(masker.values.replaceIn('is hunter2', () => '#')).toBe('is #');
});

test.each([
  ['v1', true],
  ['core/v1', true],
  ['vault.example.com/v1', false],
])('a Secret of %s is hidden: %s', (apiVersion, expected) => {
  expect(isSecret({ apiVersion, kind: 'Secret' })).toBe(expected);
});

test('with more lines of Secrets than it can index, it hides every foreign text whole', () => {
  const lines = Array.from({ length: 500_001 }, (_, index) => `line-${index}`);
  const masker = new Masker();
  masker.learn({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'big' }, stringData: { a: lines.join('\n') } });
  expect(masker.text(`denied: ${lines.at(-1)}`)).toBe('(hidden)');
});

test('hides the part of a value that is left where a long line was cut', () => {
  const masker = knowing(secret({ stringData: { password: 'open-sesame-now' } }));
  expect(['with open-sesa...', 'still loading...'].map((line) => masker.stored(line))).toEqual([
    'with (hidden)...',
    'still loading...',
  ]);
});

describe('on the way out', () => {
  const masker = knowing(secret({ stringData: { a: 'open-s3cret', user: 'web', flag: 'true' } }));

  test('a field that no list names is masked too', () => {
    expect(masker.outgoing({ future: [{ nested: 'is open-s3cret' }] })).toEqual({
      future: [{ nested: 'is (hidden)' }],
    });
  });

  test.for([
    ['web is ready: true', 'web is ready: true'],
    ['password=web', 'password=(hidden)'],
    ['at amqp://app:unknown@queue', 'at amqp://app:(hidden)@queue'],
  ])('the message %j becomes %j', ([message, expected]) => {
    expect(masker.outgoing({ message }).message).toBe(expected);
  });

  test('a change of a hidden value in another object is still a change', () => {
    const widget = (password) => ({ kind: 'Widget', metadata: { name: 'w' }, spec: { password, same: 'open-s3cret' } });
    const both = knowing(secret({ stringData: { a: 'open-s3cret', b: 'old-s3cret', c: 'new-s3cret' } }));
    const masked = both.states(widget(), [widget('old-s3cret'), widget('new-s3cret')]);
    expect(fieldChanges(...masked).map(({ path }) => path)).toEqual(['spec.password']);
    expect(JSON.stringify(masked)).not.toContain('s3cret');
  });
});

test.for([
  ['port 6379\nrequirepass swordfish\n', 'swordfish'],
  ['app:swordfish@tcp(db:3306)/shop', 'swordfish'],
  ['{"user":"bob","key":"SwordFishPie"}', 'SwordFishPie'],
  ['postgres://app:p%40ss%21w0rd@db/x', 'p@ss!w0rd'],
  ['open (the) door9', 'open%20(the)%20door9'],
  ["it's open9", `it'"'"'s open9`],
  ['Zq7k9', 'Zq7k9'],
])('of the value %j, %s is hidden', ([value, quoted]) => {
  expect(knowing(secret({ stringData: { value } })).outgoing(`GET /v1/${quoted}/x`)).toBe('GET /v1/(hidden)/x');
});

test('the plain settings in a Secret leave a diagnosis readable', () => {
  const file = 'listen: 0.0.0.0:8080\nupstream: http://payment-api:9000\nauth: required\n"maxConnections": 5\n';
  const text = '1 Insufficient memory; payment-api: no such host; bind 0.0.0.0; maxConnections is required';
  expect(knowing(secret({ stringData: { cache: 'memory', file } })).outgoing(text)).toBe(text);
});

test.for([
  ['is as it was at the start', '2020-01-01T00:00:00Z', false, false],
  ['has changed since', '2030-01-01T00:00:00Z', false, true],
  ['has been deleted', undefined, false, true],
  ['is optional and absent', undefined, true, false],
])("if a pod's Secret %s, whether an unknown password is hidden", ([, creationTimestamp, optional, isHidden]) => {
  const masker = new Masker();
  const spec = { containers: [{ name: 'app', envFrom: [{ secretRef: { name: 's', optional } }] }] };
  const containerStatuses = [{ name: 'app', state: { running: { startedAt: '2025-01-01T00:00:00Z' } } }];
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' }, spec, status: { containerStatuses } };
  masker.learnReader(pod, new Map([['s', creationTimestamp ? secret({ metadata: { creationTimestamp } }) : null]]));
  expect(masker.outgoing('exits with code 1: {"token":"0ld"}').includes('0ld')).toBe(!isHidden);
});

describe('colour codes do not keep a value from being hidden', () => {
  const PASSWORD = 'Zq9hunterTOPSECRET77';
  const maskerOf = (value) => knowing(secret({ data: { pw: base64(value) } }));

  test('wherever they stand', () => {
    const code = fc.constantFrom('\x1b[m', '\x1b[01;31m', '\x1b[K', '\x1b[38:5:9m');
    const property = fc.property(fc.array(fc.tuple(fc.nat(PASSWORD.length), code)), (codes) => {
      const codesAt = (index) => codes.flatMap(([at, each]) => (at === index ? each : [])).join('');
      const line = [...PASSWORD, ''].map((character, index) => codesAt(index) + character).join('');
      expect(maskerOf(PASSWORD).outgoing({ logs: [`got ${line}`] })).toEqual({ logs: ['got (hidden)'] });
    });
    fc.assert(property, { seed: 1 });
  });

  test.each([
    ['in a line that is cut inside a code', PASSWORD, 'got Zq9hunterTOP\x1b[01;...', 'got (hidden)...'],
    ['in the value itself', 'Zq9\x1b[1mhunter77', 'got Zq9\x1b[1mhunter77', 'got (hidden)'],
    ['in a URL', PASSWORD, 'db:\x1b[1m//app:unknown1@db', 'db://app:(hidden)@db'],
  ])('%s', (_, value, line, masked) => {
    expect(maskerOf(value).stored(line)).toBe(masked);
  });

  test('none is left for the output to remove, which would join the parts of a value', () => {
    const piece = fc.constantFrom('\x1b', '\x1b[', '\x1b[0m', '[', '0', 'm', 'K');
    const property = fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
      const masked = maskerOf(PASSWORD).stored(`Zq9hunter${pieces.join('')}TOPSECRET77`);
      expect(masked.split('\x1b').slice(1)).not.toContainEqual(expect.stringMatching(/^\[\d*m/));
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  const COLOURED = 'Zq9hunter\x1b[0mTOPSECRET77';

  test('in a changed field', () => {
    const change = { path: 'spec.containers[name=app].args', before: null, after: [COLOURED] };
    expect(maskerOf(PASSWORD).change(change).after).toEqual(['(hidden)']);
  });

  test('in a ConfigMap, whose other values keep their codes', () => {
    const map = { apiVersion: 'v1', kind: 'ConfigMap', data: { a: COLOURED, prompt: '\x1b[1m$ ' } };
    expect(maskerOf(PASSWORD).states(map, [{}, map])[1].data).toEqual({ a: '(hidden)', prompt: '\x1b[1m$ ' });
  });

  const OTHER_CODES = [
    '\x1b(B\x1b[m',
    '\x1b[2K\x1b[1G',
    '\x1b[?25l',
    '\x0f',
    '\\u001b[32m',
    '\\\\u001b[0m',
    '\\033[1m',
    '\x1b7',
    '\x1b8',
    '\x1b[5d',
    '\x1b[20X',
    '\x1b[2 q',
    '\x1b]0;my title\x07',
    '\x1b]8;;https://example.com\x1b\\',
    '\x9b31m',
  ];
  const ESCAPES = ['\\u001b[2K\\r', '\\n', '\\u003e', '%3D'];

  test.each(OTHER_CODES)('nor does %j, before a short value or inside a long one', (code) => {
    for (const value of ['sunflower', '4821'])
      expect(maskerOf(value).stored(`got ${code}${value}${code}!`).replaceAll(code, '')).toMatch(/^got .*\(hidden\)/);
    const split = `got Zq9hunter${code}TOPSECRET77`;
    expect([maskerOf(PASSWORD).stored(split), maskerOf(PASSWORD).text(split)]).toEqual(Array(2).fill('got (hidden)'));
  });

  test.each([...OTHER_CODES, ...ESCAPES, '\x1b[32m'])('%j parts a short value from the word before it', (code) => {
    for (const value of ['sunflower', '4821'])
      expect(maskerOf(value).stored(`key${code}${value} ends`)).toBe(`key${withoutColourCodes(code)}(hidden) ends`);
  });

  test('what one reading of a line finds, another does not show again', () => {
    const values = [PASSWORD, 'Xk29fjw\\e(LmQ84zzTp', 'ab\x01Gh7Kp2Wq9Zx4', 'pa%3Dss\\nW0rd77', 'sunflower', '4821'];
    const masker = knowing(secret({ stringData: { ...values } }));
    const code = fc.constantFrom(...OTHER_CODES, ...ESCAPES, '\x1b[32m', ' ');
    const property = fc.property(fc.array(fc.tuple(code, fc.constantFrom(...values))), (pairs) => {
      const masked = masker.stored(pairs.map((pair) => `${pair.join('')} `).join(''));
      expect(masked).toBe(pairs.map(([each]) => `${withoutColourCodes(each)}(hidden) `).join(''));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test.each([
    ['Xk9%2Bq7Lm4Z', 'got Xk9\\u001b[0m%2Bq7Lm4Z', 'got (hidden)'],
    ['hunter2&Prod9', 'got hunter2\x1b[2C\\u0026Prod9', 'got (hidden)'],
    ['mysecretpw1', 'got \x1b[mysecretpw1', 'got (hidden)'],
    [PASSWORD, `got \x1b${PASSWORD}`, 'got (hidden)'],
    [PASSWORD, 'password=\x1b[01;31munknown1\x1b[0m ok', 'password=(hidden) ok'],
    [PASSWORD, `password=${PASSWORD}\\nport=5432`, 'password=(hidden)\\nport=5432'],
    [PASSWORD, `\uffff 50%25 ${PASSWORD}`, '\uffff 50%25 (hidden)'],
  ])('%j is hidden in %j, and no more', (value, line, masked) => {
    expect(maskerOf(value).stored(line)).toBe(masked);
  });

  test('a value that is replaced by another of the same object is still a difference', () => {
    const [before, after] = ['aab', 'abb'].map((letters) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      data: { urls: [...letters].map((letter) => `db://app:unknown-${letter}@db`).join('\n') },
    }));
    const states = maskerOf(PASSWORD).states(after, [before, after]);
    expect(states[0]).not.toEqual(states[1]);
    expect(JSON.stringify(states)).not.toContain('unknown');
  });

  test('a code that conceals nothing stays', () => {
    expect(maskerOf(PASSWORD).stored(`\x1b[2J got ${PASSWORD} in C:\\etc`)).toBe('\x1b[2J got (hidden) in C:\\etc');
  });

  test.each([
    [`CODE welcome, ${PASSWORD}`, PASSWORD],
    ['Zq9hunterCODETOPSECRET77', PASSWORD],
    ['welcome, CODEsunflower', 'sunflower'],
  ])('a change of colour in %j is still a difference', (text, value) => {
    const [before, after] = ['\x1b[31m', '\x1b[32m'].map((code) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      data: { motd: text.replace('CODE', code) },
    }));
    const states = maskerOf(value).states(after, [before, after]);
    expect(states[0]).not.toEqual(states[1]);
    expect(JSON.stringify(states)).not.toContain(value.slice(-6));
  });
});
