import { stringOrEmpty } from '../../../../model/conditions.js';
import { isMap, type Json, sameJson, valueAt } from '../../../../model/json.js';
import { currentConditions } from '../read-conditions.js';
import { conditionReading, fieldReading, type Reading, STALE_STATUS, type StatusHealth, worstOf } from '../reading.js';
import { type CustomResource, mapsOf } from '../resource.js';

const HEALTH = new Map<string, StatusHealth>([
  ['Healthy', 'ready'],
  ['Progressing', 'progressing'],
  ['Suspended', 'paused'],
  ['Degraded', 'error'],
]);

/** Whether a copy has every value that the original sets. The controller's copy omits empty and false values. */
function isCopied(original: Json | undefined, copy: Json | undefined): boolean {
  if (Array.isArray(original))
    return original.every((each, index) => isCopied(each, Array.isArray(copy) ? copy[index] : undefined));
  if (isMap(original)) return Object.entries(original).every(([key, each]) => isCopied(each, valueAt(copy, key)));
  return !original || original === copy;
}

/**
 * Whether the status is about an older spec. It names no generation, but has a copy of the spec that it was compared
 * with.
 */
function isAboutOtherSpec({ spec, status }: CustomResource): boolean {
  const compared = valueAt(status, 'sync', 'comparedTo');
  if (!isMap(compared)) return false;
  const sources = mapsOf(spec.sources);
  if (sources.length !== mapsOf(compared.sources).length) return true;
  const source = sources.length > 0 ? { sources } : { source: spec.source };
  return !isCopied({ ...source, destination: { namespace: valueAt(spec, 'destination', 'namespace') } }, compared);
}

function readOperation({ object, status }: CustomResource): Reading | undefined {
  const state = isMap(status.operationState) ? status.operationState : {};
  const phase = stringOrEmpty(state.phase);
  if (phase === 'Running' || phase === 'Terminating') return fieldReading('progressing', 'its operation', phase, state);
  if (valueAt(object, 'operation')) return { health: 'progressing', text: 'an operation has yet to start' };
  if (phase !== 'Failed' && phase !== 'Error') return undefined;
  // A failed operation stays in the status after a later revision turns out to be in sync.
  const isOutdated = ['revision', 'revisions'].some((key) => {
    const tried = valueAt(state, 'syncResult', key);
    const present = valueAt(status, 'sync', key);
    return tried && present && !sameJson(tried, present);
  });
  return isOutdated ? undefined : fieldReading('error', 'its operation', phase, state);
}

/**
 * Reads an Argo CD Application. One can be Healthy and Synced while its hooks are still running, or after one has
 * failed.
 */
export function application(resource: CustomResource): Reading | undefined {
  const { status } = resource;
  if (Object.keys(status).length === 0) return undefined;
  const error = currentConditions(status).find(({ type }) => type.endsWith('Error'));
  // An invalid spec is never compared, so check for its error before checking for a stale comparison.
  if (error) return conditionReading('error', error);
  if (isAboutOtherSpec(resource)) return STALE_STATUS;
  const operation = readOperation(resource);
  if (operation) return operation;
  const healthStatus = stringOrEmpty(valueAt(status, 'health', 'status')) || 'Unknown';
  const sync = stringOrEmpty(valueAt(status, 'sync', 'status')) || 'Unknown';
  return worstOf([
    fieldReading(
      HEALTH.get(healthStatus) ?? 'notReady',
      'health',
      healthStatus,
      isMap(status.health) ? status.health : {},
    ),
    fieldReading(sync === 'Synced' ? 'ready' : 'notReady', 'sync', sync, {}),
  ]);
}
