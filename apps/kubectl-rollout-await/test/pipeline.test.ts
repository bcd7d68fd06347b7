import fc from 'fast-check';
import { XMLParser, XMLValidator } from 'fast-xml-parser';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { annotationsOf } from '../src/pipeline/github.js';
import { junitOf } from '../src/pipeline/junit.js';
import { markdownOf } from '../src/pipeline/markdown.js';

const object = (name, state, more = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  namespace: 'shop',
  name,
  state,
  reason: 'Because',
  message: 'so',
  causes: [],
  ...more,
});
const report = (outcome, objects, more = {}) => ({
  apiVersion: 'rollout-await/v1',
  kind: 'Report',
  outcome,
  durationMs: 1500,
  objects,
  ...more,
});
const casesIn = (xml) =>
  new XMLParser({ ignoreAttributes: false, isArray: (name) => name === 'testcase' }).parse(xml).testsuites.testsuite
    .testcase;
const resultOf = (each) => ['failure', 'error', 'skipped'].find((tag) => tag in each) ?? 'pass';

test.each([
  ['ready', ['ready', 'unverified', 'suspended'], 'pass pass pass'],
  ['failed', ['ready', 'failed', 'progressing'], 'pass failure skipped'],
  ['failed', ['suspended'], 'failure'],
  ['timeout', ['ready', 'progressing'], 'pass failure'],
  ['timeout', ['ready'], 'pass error'],
  ['interrupted', ['progressing'], 'skipped error'],
  ['error', [], 'error'],
])('in JUnit, outcome %s with %j is: %s', (outcome, states, results) => {
  const xml = junitOf(
    report(
      outcome,
      states.map((state, index) => object(`app-${index}`, state)),
    ),
  );
  expect(casesIn(xml).map(resultOf).join(' ')).toBe(results);
});

test.each([
  ['pending', 0],
  ['error', 1],
])('in JUnit, a dry run with outcome %s has %i errors, as its exit code says', (outcome, errors) => {
  expect(junitOf(report(outcome, [], { command: 'diff' }))).toContain(`errors="${errors}"`);
});

const PIECES = [
  '<b>',
  ']]>',
  '&',
  '"',
  '`',
  '```',
  '\n',
  '\r',
  '\n::set-env ',
  '%0A',
  ',',
  '::',
  '[a](http://b)',
  '@someone',
  '\u001b[2J',
  '\u0000',
  '\ud800',
  '\uffff',
  '|',
  '# ',
  ' ',
  'a',
];
const hostile = fc.array(fc.constantFrom(...PIECES), { maxLength: 8 }).map((pieces) => pieces.join(''));
const failure = (text) => {
  const causes = [
    {
      reason: 'CrashLoop',
      severity: 'stuck',
      message: text,
      container: text,
      hintParts: { verb: text, object: { type: text, name: text }, flags: [text] },
      logs: [text],
    },
  ];
  const problems = [{ ...object(text, 'failed'), message: text, advice: text, source: { file: text, line: 1 } }];
  return report('failed', [object(text, 'failed', { message: text, causes, warnings: [text] })], {
    problems,
    warnings: [text],
  });
};
const holds = (predicate) => fc.assert(fc.property(hostile, predicate), { seed: 8, numRuns: 300 });

test('cluster text stays text in XML', () => {
  holds((text) => {
    const xml = junitOf(failure(text));
    expect(XMLValidator.validate(xml)).toBe(true);
    expect(xml).not.toMatch(/[^\n\x20-\ud7ff\ue000-\ufffd]/);
    expect(casesIn(xml).map(resultOf)).toEqual(['failure', 'error']);
  });
});

test('cluster text stays text in Markdown', () => {
  const tagsOf = (text) => marked.parse(markdownOf(failure(text), 'shop', true)).match(/<[^>]+>/g);
  holds((text) => {
    expect(tagsOf(`x${text}`)).toEqual(tagsOf('x'));
  });
});

test('cluster text stays inside its workflow command', () => {
  holds((text) => {
    const lines = annotationsOf(failure(text), 'shop', '.')
      .join('\n')
      .split(/[\r\n]/);
    expect(lines.map((line) => /^::error title=[^:,]*::/.test(line))).toEqual([true, true]);
  });
});

const failures = (length: number) => Array.from({ length }, (_, index) => object(`app-${index}`, 'failed'));

test.for([
  [10, /^::error title=deployment\/app-9/],
  [14, /::5 more are in the log.*app-9.*app-13/],
])('%i failures give ten annotations, which is all that the runner keeps', ([length, last]) => {
  const annotations = annotationsOf(report('failed', failures(length)), 'shop', '.');
  expect([annotations.length, annotations.at(-1)]).toEqual([10, expect.stringMatching(last)]);
});

test('a rollback that failed is the first annotation', () => {
  const failed = { ...report('failed', failures(14)), rollback: report('failed', failures(2)) };
  const annotations = annotationsOf(failed, 'shop', '.');
  expect([annotations.length, annotations[0]]).toEqual([10, expect.stringMatching(/rollback/i)]);
});

test('a summary has log lines only when asked, and an annotation never', () => {
  const causes = [{ reason: 'CrashLoop', severity: 'stuck', message: 'exits', logs: ['last words'] }];
  const failed = report('failed', [object('web', 'failed', { causes })]);
  const texts = [
    markdownOf(failed, 'shop', true),
    markdownOf(failed, 'shop', false),
    annotationsOf(failed, 'shop', '.').join(),
  ];
  expect(texts.map((text) => text.includes('last words'))).toEqual([true, false, false]);
});

test('a summary of a huge release fits a comment, and keeps the failure', () => {
  const objects = [
    ...Array.from({ length: 5000 }, (_, index) => object(`app-${index}`, 'ready')),
    object('broken', 'failed'),
  ];
  const text = markdownOf(report('failed', objects), 'shop', false);
  expect(text.length).toBeLessThan(65_536);
  expect(text).toMatch(/deployment\/broken.*more parts did not fit/s);
});

test.each([
  [[], '### ✖ Stopped after'],
  [[object('web', 'progressing')], '### ✖ Rollout stopped after'],
])('the summary of an error speaks of a rollout only if there is one', (objects, heading) => {
  expect(markdownOf(report('error', objects), 'shop', false)).toContain(heading);
});
