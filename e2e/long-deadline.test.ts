import { applyManifests, type RunEvent } from '@rollout-await/core';
import { vi } from 'vitest';
import { annotated } from './support/applying.js';
import { connectTo, manifestsOf } from './support/core.js';
import { hook, maps, namesOf } from './support/releasing.js';
import { test } from './support/test.js';

test('writes go on past the default timeout, behind a hook whose own is longer', async ({
  ns,
  expect,
  onTestFinished,
}) => {
  const set = [annotated(hook('migrate', 'pre-upgrade', 'sleep 4'), { 'rollout-await/timeout': '1h' }), ...maps('a')];
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'], shouldAdvanceTime: true });
  const cluster = await connectTo(ns);
  onTestFinished(() => {
    cluster.close();
    vi.useRealTimers();
  });
  let last: RunEvent;
  for await (last of applyManifests(cluster, manifestsOf(set), { stableForMs: 0 })) {
    if (last.kind !== 'Applied' || last.object.name !== 'migrate') continue;
    await ns.until('pod', ({ status }) => status.phase === 'Running');
    vi.advanceTimersByTime(11 * 60_000);
  }
  expect([last.outcome, await namesOf(ns, 'configmap')]).toEqual(['ready', ['a']]);
  expect(last.durationMs).toBeGreaterThan(11 * 60_000);
});
