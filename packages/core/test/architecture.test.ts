import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const root = fileURLToPath(new URL('../../..', import.meta.url));

function sourcesIn(folder) {
  const base = join(root, folder);
  const files = readdirSync(base, { recursive: true, encoding: 'utf8' }).filter((file) => /\.tsx?$/.test(file));
  return files.map((file) => {
    const text = readFileSync(join(base, file), 'utf8');
    const imports = Array.from(
      text.matchAll(/^(?:import|export)( type)? [^;]*?from '([^']+)'|\bimport\('([^']+)'\)/gm),
      ([, type, fixed, lazy]) => {
        const specifier = fixed ?? lazy;
        const target = specifier.startsWith('.')
          ? relative(base, join(base, dirname(file), specifier))
              .split(sep)
              .join('/')
          : specifier;
        return { target, isType: Boolean(type), isLazy: Boolean(lazy) };
      },
    );
    return { file: file.split(sep).join('/'), text, imports };
  });
}

const core = sourcesIn('packages/core/src');
const app = sourcesIn('apps/kubectl-rollout-await/src');
const folderOf = (path) => /^(?:(?:await|deploy)\/(?=[^/]+\/))?[^/]+/.exec(path)[0];
const offences = (sources, isOffence) =>
  sources.flatMap((source) =>
    source.imports.filter((each) => isOffence(each, source)).map(({ target }) => `${source.file} imports ${target}`),
  );

// A folder may import those before it, and none after.
const PURE = [
  'model',
  'deploy/ownership',
  'deploy/diff',
  'mask',
  'await/snapshot',
  'await/links',
  'await/readiness',
  'await/diagnosis',
  'await/rules',
  'await/engine',
];
const LAYERS = [
  ...PURE,
  'cluster',
  'manifest',
  'deploy/record',
  'await/targets',
  'await/recording',
  'await/logs',
  'await/live',
  'await/inspect',
  'deploy',
  'verbs',
];
const layerOf = (path) => (LAYERS.includes(folderOf(path)) ? folderOf(path) : path.split('/')[0]);
const PURE_LIBRARIES = /^(fastest-levenshtein|js-yaml|diff|valibot|@marcbachmann\/cel-js|node:crypto)$/;

test("every folder of core has its place in the layers' order", () => {
  expect(new Set(core.filter(({ file }) => file.includes('/')).map(({ file }) => layerOf(file)))).toEqual(
    new Set(LAYERS),
  );
});

test('imports in core point one way', () => {
  const rank = (path) => LAYERS.indexOf(layerOf(path));
  expect(
    offences(core, ({ target }, { file }) => rank(file) >= 0 && target.endsWith('.js') && rank(target) > rank(file)),
  ).toEqual([]);
});

test('the pure folders import nothing that does I/O', () => {
  const pure = core.filter(({ file }) => PURE.includes(folderOf(file)));
  expect(
    offences(pure, ({ target, isType }) => !isType && !PURE.includes(folderOf(target)) && !PURE_LIBRARIES.test(target)),
  ).toEqual([]);
});

const PLANNING = ['deploy/plan', 'deploy/preflight'];

test('the planners and preflight import nothing that does I/O', () => {
  const data = /^(deploy\/record\/(member|revisions)|cluster\/builtin-resources|manifest\/locate)\.js$/;
  const isPure = (target) => [...PURE, ...PLANNING].includes(folderOf(target)) || data.test(target);
  const planners = core.filter(({ file }) => PLANNING.includes(folderOf(file)));
  expect(offences(planners, ({ target, isType }) => !isType && !isPure(target))).toEqual([]);
});

test('the survey imports nothing that executes', () => {
  const survey = core.filter(({ file }) => folderOf(file) === 'deploy/survey');
  expect(offences(survey, ({ target }) => folderOf(target) === 'deploy/execute')).toEqual([]);
});

const READS_CLOCK_OR_CHANCE =
  /\bDate\.now\b|\bnew Date\b(?!\([^)])|(?<!new )\bDate\(|\b(performance|process|crypto)\.\w|\bTemporal\.Now\b|\bset(Timeout|Interval|Immediate)\b|\bAbortSignal\.timeout\b|\bMath\.random\b/;

test('the pure folders read no clock, set no timer and draw no random number', () => {
  const lines = core
    .filter(({ file }) => [...PURE, ...PLANNING].includes(folderOf(file)))
    .flatMap(({ file, text }) => text.split('\n').map((code, index) => ({ place: `${file}:${index + 1}`, code })));
  const isComment = (code) => /^\s*(\/\/|\/?\*)/.test(code);
  expect(lines.filter(({ code }) => !isComment(code) && READS_CLOCK_OR_CHANCE.test(code))).toEqual([]);
});

test('that check tells reading the time from converting one', () => {
  const impure = [
    'Date.now',
    'new Date()',
    'new Date;',
    'Date()',
    'performance.now()',
    'process.hrtime()',
    'setTimeout(f)',
    'setInterval(f)',
    'AbortSignal.timeout(1)',
    'Math.random()',
    'crypto.randomUUID()',
  ];
  const pure = ['new Date(time)', 'Date.parse(text)', 'T extends Date'];
  expect([...impure, ...pure].filter((code) => READS_CLOCK_OR_CHANCE.test(code))).toEqual(impure);
});

test('core neither prints nor exits', () => {
  expect(core.filter(({ text }) => /\bconsole\.|process\.(exit|stdout)\b/.test(text)).map(({ file }) => file)).toEqual(
    [],
  );
});

test('core loads the client library only on demand, since importing it takes most of a second', () => {
  expect(
    offences(core, ({ target, isType, isLazy }) => target.startsWith('@kubernetes/') && !isType && !isLazy),
  ).toEqual([]);
});

test('the app reaches core only through its entry points, and the cluster only through core', () => {
  const isBackDoor = ({ target }) =>
    /^(\.\.\/|@kubernetes\/|@rollout-await\/(?!core(\/internal)?$)|node:(https?|http2|net|tls)$)/.test(target);
  expect(offences(app, isBackDoor)).toEqual([]);
});

test('outside the terminal views, ink and the views are loaded only on demand', () => {
  const outside = app.filter(({ file }) => folderOf(file) !== 'tui');
  expect(
    offences(outside, ({ target, isType, isLazy }) => /^(ink|react|tui\/)/.test(target) && !isType && !isLazy),
  ).toEqual([]);
});

test.for([
  ['output', ['tui', 'present']],
  ['tui', ['present']],
] as const)("the app's %s imports nothing from %j, which build on it", ([folder, above]) => {
  const sources = app.filter(({ file }) => folderOf(file) === folder);
  expect(offences(sources, ({ target }) => above.some((each) => each === folderOf(target)))).toEqual([]);
});

test('the built plugin holds core once, so that errors are known by their class', () => {
  const dist = join(root, 'dist');
  const scripts = readdirSync(dist, { recursive: true, encoding: 'utf8' }).filter((file) => /\.[cm]js$/.test(file));
  const definesInputError = (file) => /name=["'`]InputError["'`]/.test(readFileSync(join(dist, file), 'utf8'));
  expect(scripts.filter(definesInputError)).toEqual(['main.cjs']);
});

test('the views get a read model, and nothing through which to reach the engine or its snapshot', () => {
  const doors = core.filter(({ file }) => file === 'internal.ts' || file === 'observation.ts');
  expect(doors).toHaveLength(2);
  // A `Need` is plain data, which a view only hands back.
  expect(offences(doors, ({ target }) => /^await\/(engine|live|snapshot)\/(?!need\.js)/.test(target))).toEqual([]);
  const interfaces = [...doors, ...core.filter(({ file }) => folderOf(file) === 'await/inspect')].flatMap(
    ({ text }) => text.match(/^export interface [\s\S]*?^}/gm) ?? [],
  );
  expect(interfaces.filter((text) => /[:>] (Engine|TargetTable|Snapshot|Session)\b/.test(text))).toEqual([]);
});

test('the read model only reads what the pure folders hold', () => {
  const readModel = core.filter(({ file }) => folderOf(file) === 'await/inspect');
  expect(offences(readModel, ({ target }) => ![...PURE, 'await/inspect'].includes(folderOf(target)))).toEqual([]);
});
