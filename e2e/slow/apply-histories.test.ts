import { isDeepStrictEqual } from 'node:util';
import { type Cluster, diffManifests, migrateObjects } from '@rollout-await/core';
import fc from 'fast-check';
import type { ExpectStatic } from 'vitest';
import { contentOf, fieldChanges } from '../../packages/core/src/deploy/diff/field-changes.js';
import { unifiedDiff } from '../../packages/core/src/deploy/diff/unified.js';
import { managersOf, untrack } from '../support/applying.js';
import { applied, connectTo, manifestsOf, writesIn } from '../support/core.js';
import { type Act, type History, histories } from '../support/histories.js';
import type { Manifest } from '../support/manifests.js';
import type { Namespace } from '../support/namespace.js';
import { findResource, pathOf } from '../support/resources.js';
import { test } from '../support/test.js';

const SEED = Number(process.env.E2E_SEED ?? 1);
const COUNT = Number(process.env.E2E_HISTORIES ?? 24);
const LANES = 4;

type Ref = `${string}/${string}`;
const named = (object: Manifest, name: string) => ({ ...object, metadata: { ...object.metadata, name } });
const content = async (ns: Namespace, ref: Ref) => contentOf(await ns.get(ref));

/** The paths of the values that the editor alone wrote. */
function foreignIn(object) {
  const env = object.spec?.template?.spec.containers.flatMap((each) => each.env ?? []) ?? [];
  const maps = {
    labels: object.metadata.labels,
    annotations: object.metadata.annotations,
    data: object.data,
    pod: object.spec?.template?.metadata.annotations,
    env: Object.fromEntries(env.map(({ name, value }) => [name, value])),
  };
  return Object.entries(maps).flatMap(([where, map]) => (map?.foreign ? `${where}=${map.foreign}` : []));
}

/** Other tools may be refused, as they are in life. The history goes on from whatever they left. */
async function play(ns: Namespace, cluster: Cluster, ref: Ref, act: Act, expect: ExpectStatic) {
  const name = ref.split('/')[1];
  switch (act.by) {
    case 'client-side':
      return ns.runKubectl(['apply', '--validate=false', '-f', '-'], { input: [named(act.object, name)] });
    case 'server-side':
    case 'kubectl-server-side': {
      const path = pathOf(await findResource(ns.api, act.object), ns.name, name);
      const query = `fieldManager=${act.by === 'server-side' ? 'other' : 'kubectl'}&force=true`;
      const request = { method: 'PATCH', patch: 'apply', body: named(act.object, name) } as const;
      return ns.api.json(`${path}?${query}`, request).catch(String);
    }
    case 'plugin':
      return applied(cluster, [named(act.object, name)], { forceConflicts: true });
    case 'editor':
      return ns.patch(ref, act.patch, 'strategic');
    case 'untrack':
      return untrack(ns, ref);
    default: {
      const before = await content(ns, ref);
      const to = act.by === 'migrate' ? 'server' : 'client';
      const report = await migrateObjects(cluster, { resources: [ref] }, { to });
      expect(report.problems).toBeUndefined();
      expect(await content(ns, ref), 'a migration changes no value').toEqual(before);
      const again = await migrateObjects(cluster, { resources: [ref] }, { to });
      expect(again.objects[0].result).toBe('unchanged');
    }
  }
}

async function examine(ns: Namespace, name: string, { acts, last }: History, expect: ExpectStatic) {
  const requests: string[] = [];
  const cluster = await connectTo(ns, (line) => requests.push(line));
  try {
    const ref: Ref = `${last.kind}/${name}`;
    for (const act of acts) await play(ns, cluster, ref, act, expect);
    const objects = [named(last, name)];
    const options = { forceConflicts: true, showSecrets: true };
    const live = await ns.get(ref);
    const before = contentOf(live);

    requests.length = 0;
    const preview = await diffManifests(cluster, manifestsOf(objects), options);
    expect(writesIn(requests)).toEqual([]);
    const [foreseen] = preview.objects;
    // Without foreseen conflicts, no force may be needed.
    const report = await applied(cluster, objects, { forceConflicts: foreseen.conflicts.length > 0 });
    expect(report.problems, 'the preview foresees a refusal').toEqual(preview.problems);
    if (preview.problems) {
      expect(writesIn(requests)).toEqual([]);
      // Only a field that another manager keeps can clash with a valid manifest.
      expect(managersOf(live).join() || 'untracked', JSON.stringify(preview.problems)).toMatch(
        /other|e2e|before-first|untracked/,
      );
      return 'refused';
    }

    const after = await content(ns, ref);
    const happened = isDeepStrictEqual(before, after) ? '' : unifiedDiff(before, after);
    expect(foreseen.unified, 'the preview equals the result').toBe(happened);
    expect(report.objects[0].change).toBe(fieldChanges(before, after).length > 0 ? 'updated' : 'unchanged');
    expect(foreignIn(after), "other writers' fields survive").toEqual(foreignIn(before));

    requests.length = 0;
    const second = await applied(cluster, objects);
    expect([second.outcome, second.objects[0].change, writesIn(requests)]).toEqual(['ready', 'unchanged', []]);
    return 'applied';
  } finally {
    cluster.close();
  }
}

test.concurrent('after any history the preview equals the result, a second apply writes nothing, and foreign fields survive', {
  timeout: 180_000 + COUNT * 3000,
}, async ({ ns, expect }) => {
  const queue = [...fc.sample(histories, { seed: SEED, numRuns: COUNT }).entries()];
  const outcomes: string[] = [];
  const failures: string[] = [];
  const lane = async () => {
    for (let next = queue.shift(); next; next = queue.shift()) {
      const [index, history] = next;
      await examine(ns, `h${index}`, history, expect).then(
        (outcome) => outcomes.push(outcome),
        (error) => {
          const detail = JSON.stringify({ actual: error.actual, expected: error.expected, history });
          failures.push(`seed ${SEED}, history ${index}: ${error.message}\n${detail}`);
        },
      );
    }
  };
  await Promise.all(Array.from({ length: LANES }, lane));
  if (failures.length > 0) expect.fail(failures.join('\n\n'));
  expect(outcomes.filter((outcome) => outcome === 'applied').length).toBeGreaterThan(COUNT * 0.8);
});
