import { describe, expect, test } from 'vitest';
import { parseRules } from '../../../src/manifest/rule-file.js';
import { judgeObjects } from '../../../src/verbs/judge-objects.js';
import { condition, NOT_FOUND, object, rollout, UP } from '../../support/objects.js';
import { brief, explained } from '../../support/saved.js';
import { endingOf } from '../../support/scripted-run.js';

const widget = (status, annotations = {}) =>
  object('example.com/v1', 'Widget', 'it', { metadata: { generation: 2, annotations }, spec: { size: 4 }, status });
const having = (...conditions) => widget({ conditions: conditions.map((each) => condition(...each.split(' '))) });
const reasonOf = async (subject, options) => (await explained(subject, options)).reason;

describe('expressions', () => {
  const COUNTED = widget({ up: 3, word: 'Fine', none: null, list: [] });

  test.for([
    ['status.up + 1 == spec.size', 'ConditionMet'],
    ['status.up * 100 / spec.size >= 75 && status.up % 2 == 1', 'ConditionMet'],
    ["self.status.word.lowerAscii() == 'fine'", 'ConditionMet'],
    ['status.absent || status.up == 3', 'ConditionMet'],
    ['status.?absent.orValue(0) == 0', 'ConditionMet'],
    ['status.absent != 1', 'ConditionNotMet'],
    ['status.none > 1', 'ConditionNotMet'],
    ['status.list[0] == 1', 'ConditionNotMet'],
    ['data.key == 1', 'ConditionNotMet'],
  ])('%s gives %s', async ([readyWhen, reason]) => {
    expect(await reasonOf(COUNTED, { readyWhen })).toBe(reason);
  });

  test.for([
    ['status.up ==', 'not valid CEL'],
    ['1 + 1', 'not true or false'],
    ['status.word', 'not true or false'],
    ['staus.up == 3', 'Did you mean "status"'],
    ['status.word == Fine', "Write 'Fine'"],
    ['status.word > 2', 'mixes types'],
    ['status.up < spec.size * 0.5', 'mixes types'],
  ])('%s is refused, and not taken for "has not failed"', async ([failedWhen, message]) => {
    await expect(explained(COUNTED, { failedWhen })).rejects.toThrow(message);
  });

  test("a Secret's value is never quoted", async () => {
    const secret = object('v1', 'Secret', 'key', { data: { key: 'aHVudGVy' } });
    for (const options of [{ for: ['jsonpath={.data.key}=x'] }, { readyWhen: 'data[data.key] == 1' }])
      expect(JSON.stringify(await explained(secret, options))).not.toContain('aHVudGVy');
  });

  test("a Secret's value is not quoted by the rule that it meets", async () => {
    const secret = object('v1', 'Secret', 'key', { data: { key: 'aHVudGVy' } });
    for (const options of [{ for: ['jsonpath={.data.key}=aHVudGVy'] }, { readyWhen: "data.key == 'aHVudGVy'" }]) {
      const report = await explained(secret, options);
      expect(report.reason).toBe('ConditionMet');
      expect(JSON.stringify(report)).not.toContain('aHVudGVy');
    }
  });
});

describe('rule files', () => {
  const all = (type, status) => `status.conditions.filter(e, e.type == '${type}').all(e, e.status == '${status}')`;
  const TYPE = { apiVersion: 'example.com/v1beta1', kind: 'Widget' };
  const RULE = { ...TYPE, inProgress: all('Issuing', 'True'), failed: all('Up', 'False'), current: all('Up', 'True') };

  test.for(
    [RULE, [RULE], { healthCheckExprs: [RULE] }, { kind: 'Kustomization', spec: { healthCheckExprs: [RULE] } }].map(
      (each) => [each],
    ),
  )('shape %# is read', async ([document]) => {
    expect(await parseRules(JSON.stringify(document), 'rules.json')).toEqual([RULE]);
  });

  test.for([
    [[], 'holds no rules'],
    [TYPE, 'needs apiVersion'],
    [{ ...RULE, faild: 'true' }, 'Use failed'],
    [{ ...RULE, current: true }, 'must be a string'],
    [{ ...RULE, current: '(' }, 'not valid CEL'],
    [{ ...RULE, apiVersion: 'example.com' }, 'GROUP/VERSION'],
  ])('fault %# is refused', async ([document, message]) => {
    await expect(parseRules(JSON.stringify(document), 'rules.json')).rejects.toThrow(message);
  });

  test.for([
    [['Up True'], 'ConditionMet'],
    [['Up False'], 'FailedWhen'],
    [['Up False', 'Issuing True'], 'ConditionNotMet'],
    [['Up Unknown'], 'ConditionNotMet'],
    [['Other True'], 'ConditionNotMet'],
    [[], 'ConditionNotMet'],
  ])('%j gives %s', async ([conditions, reason]) => {
    expect(await reasonOf(having(...conditions), { rules: [RULE] })).toBe(reason);
  });

  test.for([
    [{ failed: all('Up', 'False'), current: all('Up', 'True') }, 'ConditionNotMet'],
    [{ current: all('Up', 'True') }, 'ConditionNotMet'],
    [{ current: all('Degraded', 'False') }, 'ConditionMet'],
  ])('with the condition absent, %j gives %s', async ([expressions, reason]) => {
    expect(await reasonOf(having('Other True'), { rules: [{ ...TYPE, ...expressions }] })).toBe(reason);
  });

  const never = { apiVersion: TYPE.apiVersion, current: 'false' };
  const always = { ...TYPE, current: 'true' };
  test.for([
    ['a group', {}, { rules: [never] }, 'ConditionNotMet'],
    ['a kind over its group', {}, { rules: [never, always] }, 'ConditionMet'],
    ['another group', {}, { rules: [{ ...never, apiVersion: 'other.example.com/v1' }] }, 'Ready'],
    ['an annotation over the file', { 'rollout-await/ready-when': 'true' }, { rules: [never] }, 'ConditionMet'],
    ['a flag over an annotation', { 'rollout-await/ready-when': 'false' }, { for: ['create'] }, 'Exists'],
    ['failure over readiness', { 'rollout-await/failed-when': 'true' }, { readyWhen: 'true' }, 'FailedWhen'],
    ["the kind's rule beside failed-when", {}, { failedWhen: 'false' }, 'Ready'],
  ])('precedence: %s', async ([, annotations, options, reason]) => {
    expect(await reasonOf(widget({ phase: 'Ready' }, annotations), options)).toBe(reason);
  });
});

test.for([
  [{ readyWhen: "status.phase == 'Ready'" }, 'NotObserved'],
  [{ failedWhen: "status.phase == 'Ready'" }, 'NotObserved'],
  [{ for: ['jsonpath={.status.phase}=Ready'] }, 'NotObserved'],
  [{ for: ['condition=Vague'] }, 'NotObserved'],
  [{ for: ['condition=Fresh'] }, 'ConditionMet'],
  [{ for: ['jsonpath={.spec.size}=4'] }, 'ConditionMet'],
])('on a status of an older generation, %j gives %s', async ([options, reason]) => {
  const conditions = [condition('Vague', 'True'), { ...condition('Fresh', 'True'), observedGeneration: 2 }];
  expect(await reasonOf(widget({ observedGeneration: 1, phase: 'Ready', conditions }), options)).toBe(reason);
});

describe('annotations', () => {
  const annotated = (annotations, states = [NOT_FOUND]) => {
    const [first, ...rest] = rollout(states);
    return [
      { ...first, metadata: { ...first.metadata, annotations: { ...first.metadata.annotations, ...annotations } } },
      ...rest,
    ];
  };

  test.for([
    [{}, { for: ['condition=Available'] }, 'failed at 60'],
    [{ 'rollout-await/skip': 'true' }, { strict: true }, 'ready at 0'],
    [{ 'pulumi.com/skipAwait': 'true' }, {}, 'ready at 0'],
    [{ 'pulumi.com/skipAwait': 'true', 'rollout-await/skip': 'false' }, {}, 'failed at 60'],
    [{ 'rollout-await/grace': '5s' }, { graceMs: 30_000 }, 'failed at 5'],
    [{ 'rollout-await/timeout': '20s' }, {}, 'timeout at 20'],
    [{ 'rollout-await/timeout': '11m' }, { failFast: false }, 'timeout at 660'],
    [{ 'rollout-await/timeout': '11m' }, { timeoutMs: 30_000 }, 'timeout at 30'],
    [{ 'pulumi.com/timeoutSeconds': '20' }, {}, 'timeout at 20'],
    [{ 'pulumi.com/waitFor': 'jsonpath={.status.replicas}=1' }, {}, 'ready at 0'],
    [{ 'pulumi.com/waitFor': '["jsonpath={.status.replicas}=1", "condition=Up"]' }, {}, 'failed at 60'],
    [{ 'rollout-await/of-a-later-release': 'x' }, {}, 'failed at 60'],
  ])('%j with %j ends as %s', ([annotations, options, ending]) => {
    expect(endingOf(annotated(annotations), options)).toBe(ending);
  });

  test('min-ready spares a broken pod', async () => {
    const objects = annotated({ 'rollout-await/min-ready': '50%' }, [UP, NOT_FOUND]);
    expect(brief(await explained(objects))).toMatch(/^ready/);
  });

  test.for([
    ['rollout-await/skip', 'yes'],
    ['rollout-await/timeout', '90'],
    ['rollout-await/grace', '-1s'],
    ['rollout-await/min-ready', '0'],
    ['rollout-await/ready-when', ''],
    ['rollout-await/failed-when', 'status.'],
    ['rollout-await/timout', '5m'],
    ['pulumi.com/skipAwait', 'maybe'],
    ['pulumi.com/timeoutSeconds', '5m'],
    ['pulumi.com/waitFor', '[condition=Up]'],
  ])('%s: "%s" is an error that names the object', async ([name, value]) => {
    await expect(explained(annotated({ [name]: value }))).rejects.toThrow(`deployment/web: the annotation ${name}`);
  });
});

test.for([
  ['example.com/v1', 'Widgets', true],
  ['example.com/v1', 'widget', true],
  ['example.com/v1', 'Wigdet', true],
  ['exmaple.com/v1', 'Widget', true],
  ['exmaple.com/v1', undefined, true],
  ['example.com/v2', 'Widget', false],
  ['example.com/v1', undefined, false],
  ['example.com/v1', 'Sprocket', false],
  ['other.io/v1', 'Widget', false],
])('a rule for %s %s is a near miss of a Widget: %s', async ([apiVersion, kind, isNear]) => {
  const rules = [{ apiVersion, kind, current: 'true' }];
  const { warnings = [] } = await judgeObjects([{ object: object('example.com/v1', 'Widget', 'w') }], { rules });
  expect(warnings).toEqual(isNear ? [expect.stringContaining('does not apply to example.com/v1 Widget')] : []);
});
