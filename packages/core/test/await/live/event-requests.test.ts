import { expect, test } from 'vitest';
import { builtinByType } from '../../../src/cluster/builtin-resources.js';
import { ApiError } from '../../../src/model/errors.js';
import { explainObjects } from '../../../src/verbs/explain-objects.js';
import { crashed, pod, START } from '../../support/objects.js';

/** `why` on one crashing pod in each of these namespaces. */
async function explainPods(namespaces, { allNamespaces = false, refusal = undefined } = {}) {
  const pods = namespaces.map((namespace, index) => pod(`p${index}`, crashed(1), { metadata: { namespace } }));
  const eventReads = [];
  const api = {
    async json({ path, query }) {
      if (path.endsWith('/events')) eventReads.push(query.fieldSelector);
      if (path.endsWith('/events') && refusal) throw refusal;
      return { metadata: { resourceVersion: '1' }, items: path.endsWith('/pods') ? pods : [] };
    },
    lines: () => new Promise(() => {}),
    now: () => START,
    wasReached: () => true,
    onThrottling: () => () => {},
  };
  const discovery = { ofType: async (type) => builtinByType(type), ofName: async () => [builtinByType(pods[0])] };
  const selection = { resources: ['pods'], allNamespaces };
  const { warnings } = await explainObjects({ api, discovery, namespace: 'shop' }, selection, { logLines: 0 });
  return { eventReads, warnings };
}

test('up to eight objects with a symptom have their events read one by one', async () => {
  const { eventReads } = await explainPods(Array(8).fill('shop'));
  expect(eventReads).toEqual(Array.from({ length: 8 }, (_, index) => `involvedObject.uid=Pod-p${index}`));
});

test('more share one read of warnings', async () => {
  expect((await explainPods(Array(9).fill('shop'))).eventReads).toEqual(['type=Warning']);
});

test('with all namespaces, they are counted across the cluster', async () => {
  expect((await explainPods([...'abcdefghi'], { allNamespaces: true })).eventReads).toEqual(['type=Warning']);
});

test.for([
  [403, 'not for you', /^permission to list and watch events would/],
  [400, 'a forbidden field', /^events could not be read: a forbidden field/],
])('a refusal is told by its status, %i, and not by its words', async ([status, message, warning]) => {
  const { warnings } = await explainPods(['shop'], { refusal: new ApiError(status, message) });
  expect(warnings).toEqual([expect.stringMatching(warning)]);
});
