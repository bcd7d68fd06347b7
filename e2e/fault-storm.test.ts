import { setTimeout as sleep } from 'node:timers/promises';
import { applyManifests, awaitObjects, connect } from '@rollout-await/core';
import { randomFaults, seededRandom } from '@rollout-await/testbed';
import {
  crashesAtFirst,
  deployment,
  job,
  MISSING_IMAGE,
  NEXT_IMAGE,
  readyAfter,
  script,
  statefulSet,
} from './support/manifests.js';
import { test } from './support/test.js';
import { HELD, PROBED } from './support/waiting.js';

const SEED = Number(process.env.STORM_SEED ?? 1);
const AT_ONCE = 12;
const SPOILED_SHARE = 0.25;
const TIMEOUT_MS = 150_000;
/** A wait that outlives its timeout by so much has hung. */
const HANG_MS = 30_000;

const running = (name) => deployment(name, PROBED);

/** `before` is rolled out first, and `during` is done once the wait has seen the object. */
const STORIES = [
  { ends: 'ready Ready', object: (name) => deployment(name, { replicas: 3, container: readyAfter(2) }) },
  { ends: 'failed ImageNotFound', before: running, object: (name) => deployment(name, { image: MISSING_IMAGE }) },
  { ends: 'ready Ready', before: running, object: (name) => deployment(name, { ...PROBED, image: NEXT_IMAGE }) },
  { ends: 'failed CrashLoop', object: (name) => deployment(name, { container: script('sleep 1; exit 1') }) },
  { ends: 'ready Ready', before: running, object: running },
  { ends: 'failed', object: (name) => job(name, { backoffLimit: 0, container: script('sleep 1; exit 1') }) },
  { ends: 'ready', object: (name) => job(name, { container: script('sleep 2') }) },
  { ends: 'timeout', before: running, object: (name) => deployment(name, HELD), timeoutMs: 5000 },
  { ends: 'ready Ready', object: (name) => statefulSet(name, { ...PROBED, replicas: 2 }) },
  { ends: 'failed Deleted', object: (name) => deployment(name, HELD), during: (ns, ref) => ns.delete(ref) },
  { ends: 'ready Ready', object: (name) => deployment(name, crashesAtFirst(1, readyAfter())) },
];
const WAITS = Number(process.env.STORM_WAITS ?? STORIES.length);

/** Noticing silence takes 10 s, which the quick slice leaves to the directed tests. */
const WEATHER = {
  'watches cut': (proxy) => proxy.cutWatches(),
  'connections cut': ({ relay }) => relay.cut(),
  'connections refused': ({ relay }) => relay.refuse(1000),
  ...(WAITS > STORIES.length && { silence: ({ relay }) => relay.freeze() }),
};

/** Whether the cluster itself, asked directly, agrees that the object is done. */
async function isDone(ns, ref) {
  const { kind, metadata, spec, status } = await ns.get(ref);
  if (kind === 'Job') return status.succeeded === 1;
  const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
  return status.observedGeneration === metadata.generation && counts.every((count) => count === spec.replicas);
}

async function play(ns, index, tally) {
  const { ends, before, object: build, during, timeoutMs = TIMEOUT_MS } = STORIES[index % STORIES.length];
  const random = seededRandom(SEED * 100_003 + index);
  const object = build(`app-${index}`);
  const ref = `${object.kind}/${object.metadata.name}`;
  // A short timeout could pass before the write, which is another story.
  const isApplied = random() < 0.4 && timeoutMs === TIMEOUT_MS;
  const proxy = await ns.faultProxy({ http1Only: random() < 0.5 });
  if (before) await ns.rollOut(before(object.metadata.name));
  if (!isApplied) await ns.apply(object);

  const cluster = await connect({ kubeconfig: proxy.kubeconfig, env: {} });
  // A cluster that never answers is rightly an error, so the storm and the timeout begin after its first answer.
  await cluster.api.json({ path: '/version' });
  proxy.inject(randomFaults(seededRandom(random() * 2 ** 32), SPOILED_SHARE));
  const over = new AbortController();
  const blow = async () => {
    for (;;) {
      await sleep(500 + random() * 5000, undefined, { signal: over.signal });
      const [name, strike] = Object.entries(WEATHER)[Math.floor(random() * Object.keys(WEATHER).length)];
      strike(proxy);
      tally(name);
    }
  };
  const blowing = blow().catch(() => undefined);

  const options = { timeoutMs, graceMs: 2000, signal: AbortSignal.timeout(timeoutMs + HANG_MS) };
  const events = isApplied
    ? applyManifests(cluster, [{ object, place: { file: 'storm', line: 1 } }], { ...options, forceConflicts: true })
    : awaitObjects(cluster, { resources: [ref] }, options);
  let [report, acted] = [];
  for await (report of events) {
    if (report.kind === 'Status') acted ??= during?.(ns, ref);
    if (report.state === 'lost') tally('outages reported');
  }
  const isBelied = report.outcome === 'ready' && !(await isDone(ns, ref));
  over.abort();
  cluster.close();
  await Promise.all([blowing, acted, proxy.close()]);
  if (!during) await ns.delete(ref);

  tally(`outcome ${report.outcome}`);
  tally(isApplied ? 'waits after apply' : 'plain waits');
  tally('requests', proxy.requests.length);
  for (const [name, count] of proxy.injected) tally(name, count);
  const ended = `${report.outcome} ${report.objects[0]?.reason}`;
  return ended.startsWith(ends) && !isBelied ? [] : [{ seed: SEED, index, ends, isBelied, report }];
}

test(`${WAITS} waits in a storm of faults all end as they should`, {
  timeout: (WAITS / AT_ONCE + 1) * (TIMEOUT_MS + HANG_MS),
}, async ({ ns, expect }) => {
  const figures = new Map();
  const tally = (name, count = 1) => figures.set(name, (figures.get(name) ?? 0) + count);
  const wrong = [];
  let next = 0;
  const work = async () => {
    while (next < WAITS) wrong.push(...(await play(ns, next++, tally)));
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  if (process.env.STORM_WAITS)
    process.stdout.write(
      `${[...figures]
        .sort()
        .map((row) => row.join(': '))
        .join('\n')}\n`,
    );
  expect(wrong).toEqual([]);
  expect(figures.get('requests') / WAITS).toBeLessThan(300);
});
