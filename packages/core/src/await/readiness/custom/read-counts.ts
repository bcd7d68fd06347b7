import { type JsonMap, valueAt } from '../../../model/json.js';
import { type Reading, worstOf } from './reading.js';

/** Pairs of field names: those that can give the desired count, and those that must reach it. */
const COUNT_FIELDS: readonly (readonly [readonly string[], readonly string[]])[] = [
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

export function compareCount(name: string, have: number, wanted: number): Reading {
  return { health: have < wanted ? 'progressing' : 'ready', text: `${name} is ${have} of ${wanted}` };
}

/** Compares a status's replica counts with the desired count. */
export function readCounts(status: JsonMap, spec?: unknown): Reading | undefined {
  const readings: Reading[] = [];
  for (const [totals, counts] of COUNT_FIELDS) {
    const totalOf = (root: unknown): number | undefined => totals.flatMap((key) => numberAt(root, key) ?? [])[0];
    const asked = totalOf(spec);
    // Take the larger: the status may count shards that the spec does not, and the spec replicas that do not exist yet.
    const wanted = numberAt(status, 'desiredReplicas') ?? Math.max(totalOf(status) ?? 0, asked ?? 0);
    // A controller also writes 0 of 0 before it starts, so that counts only if the spec asks for 0.
    if (wanted === 0 && asked !== 0) continue;
    for (const name of counts) {
      const have = numberAt(status, name);
      if (have === undefined) continue;
      const reading = compareCount(name, have, wanted);
      // Too few updated replicas block readiness, but enough of them do not prove it.
      if (reading.health !== 'ready' || /ready|available|healthy/i.test(name)) readings.push(reading);
    }
  }
  // A count of zero is often omitted, so updated replicas with no count of ready ones are taken to be unready.
  const isCounted = Object.keys(status).some((key) =>
    /ready|available|healthy|^(?:conditions|phase|state)$/i.test(key),
  );
  if (numberAt(status, 'updatedReplicas') && !isCounted)
    readings.push({ health: 'progressing', text: 'no replica is ready' });
  const unavailable = numberAt(status, 'unavailableReplicas');
  if (unavailable) readings.push({ health: 'progressing', text: `unavailableReplicas is ${unavailable}` });
  for (const [name, value] of Object.entries(status)) {
    const ratio = typeof value === 'string' && /ready|replicas/i.test(name) && /^(\d+)\/(\d+)$/.exec(value);
    if (ratio) readings.push(compareCount(name, Number(ratio[1]), Number(ratio[2])));
  }
  return worstOf(readings);
}
