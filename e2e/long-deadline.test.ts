import { applyManifests, type RunEvent } from '@rollout-await/core';
import { vi } from 'vitest';
import { annotated } from './support/applying.js';
import { connectTo, manifestsOf } from './support/core.js';
import { job, script } from './support/manifests.js';
import { maps, namesOf } from './support/releasing.js';
import { test } from './support/test.js';
import { HELD, release } from './support/waiting.js';

test('writes go on past the default timeout, behind a hook whose own is longer', async ({
  ns,
  expect,
  onTestFinished,
}) => {
  const annotations = { 'helm.sh/hook': 'pre-upgrade', 'rollout-await/timeout': '1h' };
  const set = [annotated(job('migrate', { container: script('true'), pod: HELD.pod }), annotations), ...maps('a')];
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'], shouldAdvanceTime: true });
  const cluster = await connectTo(ns);
  onTestFinished(() => {
    cluster.close();
    vi.useRealTimers();
  });
  let last: RunEvent;
  let isHeld = true;
  for await (last of applyManifests(cluster, manifestsOf(set), { stableForMs: 0, graceMs: 3_600_000 })) {
    // Once it names the held pod, the wait has read the hook and its annotation.
    if (!isHeld || last.kind !== 'Status' || last.object.causes.length === 0) continue;
    isHeld = false;
    vi.advanceTimersByTime(11 * 60_000);
    await release(ns);
  }
  expect([last.outcome, await namesOf(ns, 'configmap')]).toEqual(['ready', ['a']]);
  expect(last.durationMs).toBeGreaterThan(11 * 60_000);
});
