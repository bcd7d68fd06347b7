import { expect, onTestFinished, test, vi } from 'vitest';
import { builtinByType } from '../../../src/cluster/builtin-resources.js';
import { awaitObjects } from '../../../src/verbs/await-objects.js';
import { rollout, START, STARTING, UP } from '../../support/objects.js';

const never = new Promise(() => {});

/** A wait on these objects, with the clock stopped, so that only the order of things opens a watch. */
function waitOn(objects, resources, { unanswered = '' } = {}) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: false });
  const stop = new AbortController();
  onTestFinished(() => {
    stop.abort();
    vi.useRealTimers();
  });
  const watched = [];
  const pluralOf = (path) => path.split('/').at(-1);
  const api = {
    async json({ path }) {
      if (pluralOf(path) === unanswered) await never;
      await new Promise(setImmediate);
      const items = objects.filter((each) => builtinByType(each).plural === pluralOf(path));
      return { metadata: { resourceVersion: '1' }, items };
    },
    lines({ path }) {
      watched.push(pluralOf(path));
      return never;
    },
    now: () => START,
    wasReached: () => true,
    onThrottling: () => () => {},
  };
  const discovery = { ofType: async (type) => builtinByType(type), ofName: async () => [builtinByType(objects[0])] };
  const outcome = (async () => {
    for await (const event of awaitObjects(
      { api, discovery, namespace: 'shop' },
      { resources },
      { signal: stop.signal },
    ))
      if (event.kind === 'Report') return event.outcome;
  })();
  return { watched, outcome };
}

async function until(isMet) {
  while (!isMet()) await new Promise(setImmediate);
}

test.for([['deploy/web'], ['deploy']])('%s, when finished, is never watched', async (resources) => {
  const { watched, outcome } = waitOn(rollout([UP]), resources);
  expect([await outcome, watched]).toEqual(['ready', []]);
});

test('an unfinished one is watched as soon as it has been read', async () => {
  const { watched } = waitOn(rollout([STARTING]), ['deploy/web']);
  await until(() => watched.length === 4);
  expect(watched.toSorted()).toEqual(['deployments', 'events', 'pods', 'replicasets']);
});

test('a list that hangs does not keep the others from being watched', async () => {
  const { watched } = waitOn(rollout([STARTING]), ['deploy/web'], { unanswered: 'events' });
  await until(() => vi.advanceTimersByTime(100) && watched.length === 3);
  expect(watched.toSorted()).toEqual(['deployments', 'pods', 'replicasets']);
});
