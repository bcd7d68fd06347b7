import { type JsonMap, valueAt } from '../../../model/json.js';
import { gravest, type Sign } from './sign.js';

/** The field that says how many are wanted, then those that must reach it. */
const FAMILIES: readonly (readonly [readonly string[], readonly string[]])[] = [
  [
    ['desiredReplicas', 'replicas'],
    ['readyReplicas', 'availableReplicas', 'updatedReplicas', 'updatedReadyReplicas', 'upToDateReplicas'],
  ],
  [['desiredNumberScheduled'], ['numberReady', 'numberAvailable', 'updatedNumberScheduled']],
  [['instances'], ['readyInstances']],
  [['members'], ['readyMembers']],
  [['expectedNodes'], ['availableNodes']],
  [['expectedMachines'], ['currentHealthy']],
  [['desired', 'size'], ['ready']],
];

export function numberAt(root: unknown, ...path: readonly string[]): number | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'number' ? value : undefined;
}

export function tally(name: string, have: number, wanted: number): Sign {
  return { tone: have < wanted ? 'busy' : 'good', text: `${name} is ${have} of ${wanted}` };
}

/** Counts of replicas against the number wanted. */
export function readCounts(status: JsonMap, spec?: unknown): Sign | undefined {
  const signs: Sign[] = [];
  for (const [totals, counts] of FAMILIES) {
    const totalOf = (root: unknown): number | undefined => totals.flatMap((key) => numberAt(root, key) ?? [])[0];
    const asked = totalOf(spec);
    // The status may count shards that the spec does not, and the spec replicas that are not created yet.
    const wanted = numberAt(status, 'desiredReplicas') ?? Math.max(totalOf(status) ?? 0, asked ?? 0);
    // Nothing of nothing is also what a controller writes before it starts.
    if (wanted === 0 && asked !== 0) continue;
    for (const name of counts) {
      const have = numberAt(status, name);
      if (have === undefined) continue;
      const sign = tally(name, have, wanted);
      // Being updated is needed, but is no sign of health.
      if (sign.tone !== 'good' || /ready|available|healthy/i.test(name)) signs.push(sign);
    }
  }
  // A count of zero is often left out, so updated replicas with no word of ready ones are not ready.
  const isCounted = Object.keys(status).some((key) =>
    /ready|available|healthy|^(?:conditions|phase|state)$/i.test(key),
  );
  if (numberAt(status, 'updatedReplicas') && !isCounted) signs.push({ tone: 'busy', text: 'no replica is ready' });
  const unavailable = numberAt(status, 'unavailableReplicas');
  if (unavailable) signs.push({ tone: 'busy', text: `unavailableReplicas is ${unavailable}` });
  for (const [name, value] of Object.entries(status)) {
    const ratio = typeof value === 'string' && /ready|replicas/i.test(name) && /^(\d+)\/(\d+)$/.exec(value);
    if (ratio) signs.push(tally(name, Number(ratio[1]), Number(ratio[2])));
  }
  return gravest(signs);
}
