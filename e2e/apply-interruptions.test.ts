import { type Cluster, migrateObjects } from '@rollout-await/core';
import fc from 'fast-check';
import { contentOf } from '../packages/core/src/deploy/diff/field-changes.js';
import { annotated, env, idle, RECREATE, untrack } from './support/applying.js';
import { applied, connectTo } from './support/core.js';
import { configMap, type Manifest, NEXT_IMAGE, secret } from './support/manifests.js';
import type { Namespace } from './support/namespace.js';
import { test } from './support/test.js';

const SEED = Number(process.env.E2E_SEED ?? 1);
const KILLS = Number(process.env.E2E_KILLS ?? 6);

const frozen = (name: string, a: string) => annotated({ ...configMap(name, { a }), immutable: true }, RECREATE);
const oldSet = (id: string) => [
  idle(`${id}-web`, { container: env('OLD') }),
  secret(`${id}-db`, { user: 'a' }),
  configMap(`${id}-untracked`, { a: '1', old: '1' }),
  frozen(`${id}-frozen`, '1'),
];
const newSet = (id: string) => [
  idle(`${id}-web`, { replicas: undefined, image: NEXT_IMAGE, strategy: { type: 'Recreate' } }),
  secret(`${id}-db`, { username: 'a' }),
  configMap(`${id}-untracked`, { a: '2' }),
  frozen(`${id}-frozen`, '2'),
];
const refOf = ({ kind, metadata }: Manifest) => `${kind}/${metadata.name}` as const;

const COMMANDS = {
  apply: (cluster: Cluster, id: string) => applied(cluster, newSet(id)),
  migrate: (cluster: Cluster, id: string) => migrateObjects(cluster, { resources: oldSet(id).map(refOf) }),
};

async function stateOf(ns: Namespace, id: string): Promise<unknown> {
  const objects = await Promise.all(oldSet(id).map((object) => ns.get(refOf(object))));
  const states = objects.map((live) => [
    contentOf(live),
    Object.keys(live.metadata.annotations ?? {}).filter((name) => name.includes('last-applied')),
    live.metadata.managedFields?.filter(({ subresource }) => !subresource).map(({ time: _, ...entry }) => entry),
  ]);
  return JSON.parse(JSON.stringify(states).replaceAll(`${id}-`, ''));
}

for (const [name, command] of Object.entries(COMMANDS)) {
  test.concurrent(`${name}, cut off after any request and run again, ends in the same state`, async ({
    ns,
    expect,
  }) => {
    /** Closing the connection is as sudden as a kill, and happens at an exact request. */
    async function run(id: string, limit = Number.POSITIVE_INFINITY) {
      let requests = 0;
      const cluster: Cluster = await connectTo(ns, (line) => {
        if (line.includes('/namespaces/') && ++requests === limit) cluster.close();
      });
      const report = await command(cluster, id).catch((error) => ({ outcome: String(error) }));
      cluster.close();
      return { requests, report };
    }

    const ids = Array.from({ length: KILLS }, (_, index) => `kill${index}`);
    await ns.kubectlApply(['whole', ...ids].flatMap(oldSet));
    for (const id of ['whole', ...ids]) {
      await untrack(ns, `configmap/${id}-untracked`);
      // The controller's revision annotation decides who owns the map of annotations, so every copy starts with it.
      await ns.untilRolledOut(`deployment/${id}-web`);
    }
    const whole = await run('whole');
    expect(whole.report).toMatchObject({ outcome: 'ready' });
    const expected = await stateOf(ns, 'whole');

    // The first half only reads and checks.
    const points = fc.integer({ min: Math.floor(whole.requests / 2), max: whole.requests - 1 });
    const limits = fc.sample(fc.noBias(points), { seed: SEED, numRuns: KILLS });
    await Promise.all(
      ids.map(async (id, index) => {
        await run(id, limits[index]);
        expect((await run(id)).report).toMatchObject({ outcome: 'ready' });
        expect(await stateOf(ns, id), `seed ${SEED}, request ${limits[index]}`).toEqual(expected);
      }),
    );
  });
}
