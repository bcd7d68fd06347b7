import { textOf } from '../../../../model/conditions.js';
import { isMap, type Json, sameJson, valueAt } from '../../../../model/json.js';
import { presentConditions } from '../read-conditions.js';
import { type CustomResource, mapsOf } from '../resource.js';
import { conditionSign, fieldSign, gravest, type Sign, type Tone, UNSEEN } from '../sign.js';

const HEALTH = new Map<string, Tone>([
  ['Healthy', 'good'],
  ['Progressing', 'busy'],
  ['Suspended', 'paused'],
  ['Degraded', 'trouble'],
]);

/** Whether a copy has all that the original sets. The controller's copy leaves out what is empty or false. */
function isCopied(original: Json | undefined, copy: Json | undefined): boolean {
  if (Array.isArray(original))
    return original.every((each, index) => isCopied(each, Array.isArray(copy) ? copy[index] : undefined));
  if (isMap(original)) return Object.entries(original).every(([key, each]) => isCopied(each, valueAt(copy, key)));
  return !original || original === copy;
}

/** The status names no generation, but holds a copy of the spec that it was compared with. */
function isAboutOtherSpec({ spec, status }: CustomResource): boolean {
  const compared = valueAt(status, 'sync', 'comparedTo');
  if (!isMap(compared)) return false;
  const sources = mapsOf(spec.sources);
  if (sources.length !== mapsOf(compared.sources).length) return true;
  const source = sources.length > 0 ? { sources } : { source: spec.source };
  return !isCopied({ ...source, destination: { namespace: valueAt(spec, 'destination', 'namespace') } }, compared);
}

function readOperation({ object, status }: CustomResource): Sign | undefined {
  const state = isMap(status.operationState) ? status.operationState : {};
  const phase = textOf(state.phase);
  if (phase === 'Running' || phase === 'Terminating') return fieldSign('busy', 'its operation', phase, state);
  if (valueAt(object, 'operation')) return { tone: 'busy', text: 'an operation has yet to start' };
  if (phase !== 'Failed' && phase !== 'Error') return undefined;
  // A failed operation stays in the status after a later revision turns out to be in sync.
  const isPast = ['revision', 'revisions'].some((key) => {
    const [tried, present] = [valueAt(state, 'syncResult', key), valueAt(status, 'sync', key)];
    return tried && present && !sameJson(tried, present);
  });
  return isPast ? undefined : fieldSign('trouble', 'its operation', phase, state);
}

/** An Application can be Healthy and Synced while its hooks still run, or after one has failed. */
export function application(resource: CustomResource): Sign | undefined {
  const { status } = resource;
  if (Object.keys(status).length === 0) return undefined;
  const error = presentConditions(status).find(({ type }) => type.endsWith('Error'));
  // An invalid spec is never compared, so its error comes before the test for a stale comparison.
  if (error) return conditionSign('trouble', error);
  if (isAboutOtherSpec(resource)) return UNSEEN;
  const operation = readOperation(resource);
  if (operation) return operation;
  const health = textOf(valueAt(status, 'health', 'status')) || 'Unknown';
  const sync = textOf(valueAt(status, 'sync', 'status')) || 'Unknown';
  return gravest([
    fieldSign(HEALTH.get(health) ?? 'unmet', 'health', health, isMap(status.health) ? status.health : {}),
    fieldSign(sync === 'Synced' ? 'good' : 'unmet', 'sync', sync, {}),
  ]);
}
