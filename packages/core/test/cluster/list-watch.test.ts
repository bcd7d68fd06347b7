import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ListWatch } from '../../src/cluster/list-watch.js';
import { ApiError, ConnectionError } from '../../src/model/errors.js';

const resource = { apiVersion: 'v1', kind: 'Pod', plural: 'pods', namespaced: true, verbs: ['get', 'list', 'watch'] };
const line = (type, resourceVersion) =>
  JSON.stringify({ type, object: { metadata: { name: 'web', resourceVersion } } });
const GONE = JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old resource version' } });

/** The first watch gives these lines and errors and then closes; later ones stay silent. The nth list is version n00. */
function follow(firstWatch, more = {}, kind = 'Pod') {
  const steps = [];
  const script = [firstWatch];
  let lists = 0;
  const api = {
    async json({ query }) {
      steps.push(query.resourceVersion === undefined ? 'list' : 'cached list');
      return { metadata: { resourceVersion: `${++lists}00` }, items: [] };
    },
    async lines({ query, signal }) {
      steps.push(`watch ${query.resourceVersion}`);
      const items = script.shift();
      if (items?.[0] instanceof ApiError) throw items[0];
      return this.stream(items, signal);
    },
    async *stream(items, signal) {
      if (!items) await once(signal, 'abort');
      for (const item of items ?? []) {
        if (item instanceof Error) throw item;
        yield [item];
      }
    },
  };
  const following = new ListWatch(
    api,
    { resource: { ...resource, kind }, namespace: 'shop' },
    {
      shape: (object) => object,
      listed: () => {},
      changed: (_, isDeleted) => steps.push(isDeleted ? 'deleted' : 'changed'),
      failed: () => true,
      pollMs: () => 10,
      ...more,
    },
  );
  onTestFinished(() => following.close());
  const until = (...expected) => vi.waitFor(() => expect(steps.slice(0, expected.length)).toEqual(expected), 30_000);
  return { following, steps, until };
}

test.for([
  ['closes is reopened from its last event', [line('DELETED', '101')], ['deleted', 'watch 101']],
  ['closes is reopened from its last bookmark', [line('BOOKMARK', '150')], ['watch 150']],
  ['is cut is reopened', [line('ADDED', '101'), new ConnectionError('reset')], ['changed', 'watch 101']],
  ['is refused with 410 gives way to a list', [new ApiError(410, 'gone')], ['list', 'watch 200']],
  ['says 410 in its stream gives way to a list', [line('ADDED', '101'), GONE], ['changed', 'list', 'watch 200']],
  ['sends nonsense gives way to a list', ['<html>'], ['list', 'watch 200']],
  ['is forbidden gives way to polling', [new ApiError(403, 'forbidden')], ['list', 'list']],
])('a watch that %s', async ([, firstWatch, then]) => {
  await follow(firstWatch).until('list', 'watch 100', ...then);
});

test.for([
  ['Pod', 90_000],
  ['Event', 600_000],
])('a watch of %ss that lacks even bookmarks gives way to a list after %i ms', async ([kind, ms]) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const { steps, until } = follow(undefined, {}, kind);
  await until('list', 'watch 100');
  await vi.advanceTimersByTimeAsync(ms - 30_000);
  expect(steps).toHaveLength(2);
  await vi.advanceTimersByTimeAsync(30_000);
  await until('list', 'watch 100', 'list', 'watch 200');
});

test('a fresh read is a list that began after it was asked for', async () => {
  const { following, steps } = follow(undefined);
  await following.resync();
  expect(steps.slice(0, 2)).toEqual(['list', 'list']);
});

test('only the first list may come from the cache, and it is no fresh read', async () => {
  await follow([GONE], { mayLag: true }).until('cached list', 'watch 100', 'list', 'watch 200');

  const { following, steps } = follow(undefined, { mayLag: true });
  await following.resync();
  expect(steps.slice(0, 2)).toEqual(['cached list', 'list']);
});

test('a watch that is held back still starts where the list ended, and does not hold up a fresh read', async () => {
  const gate = new EventTarget();
  const opened = once(gate, 'open');
  const { following, steps, until } = follow(undefined, { beforeWatching: () => opened });
  await following.resync();
  await following.resync();
  expect(new Set(steps)).toEqual(new Set(['list']));
  const lists = steps.slice();
  gate.dispatchEvent(new Event('open'));
  await until(...lists, `watch ${lists.length}00`);
});
