import { stringOrEmpty } from '../../../model/conditions.js';
import type { JsonMap } from '../../../model/json.js';
import { roleOf } from './condition-roles.js';
import { conditionsNameGeneration, type Observed, observedOf, readStale } from './generations.js';
import { hasUnreadableState, readGeneric, readLevel } from './generic.js';
import { readDetails } from './read-details.js';
import { readReasons } from './read-reasons.js';
import { ifUnready, isUnready, type Reading, STALE_STATUS, worstOf } from './reading.js';
import { type CustomResource, mapsOf } from './resource.js';
import type { StatusRule } from './rule.js';

export function observedBy(resource: CustomResource, rule: StatusRule | undefined): Observed | undefined {
  return rule?.observed ? rule.observed(resource) : observedOf(resource.status);
}

/** Reads a status with the kind's own rule, and then with the generic rule. */
export function readByRule(whole: CustomResource, rule: StatusRule | undefined): Reading | undefined {
  const resource = withoutIgnored(whole, rule);
  const reading = readByChecks(resource, rule) ?? readGenericThoroughly(resource, rule);
  const observed = observedBy(resource, rule);
  const isStale =
    reading?.health === 'notObserved' || (observed !== undefined && observed.generation < resource.generation);
  return isStale ? readStale(resource, reading, observed) : reading;
}

/** For a kind that is ready as soon as it exists: the error in its status, if there is one. */
export function errorOfSilentKind(whole: CustomResource, rule: StatusRule): Reading | undefined {
  const resource = withConditions(withoutIgnored(whole, rule), isInformative);
  const { status, generation } = resource;
  const fault =
    readByChecks(resource, rule) ?? worstOf([readLevel(status, generation), readReasons(status, generation)]);
  const observed = observedBy(resource, rule);
  const isBehind = observed !== undefined && observed.generation < generation;
  if (fault?.health === 'notObserved' || (isBehind && isUnready(fault))) return readStale(resource, fault, observed);
  // A controller that writes only errors leaves the generation behind once they are fixed. One that writes conditions
  // keeps it current, so only then does an old generation mean "not observed".
  const isGenerationMaintained = mapsOf(status.conditions).length > 0 && !conditionsNameGeneration(status);
  return isBehind && isGenerationMaintained ? STALE_STATUS : ifUnready(fault);
}

/**
 * Whether a condition carries information. On a kind that reports no status, `Unknown` is a schema default that never
 * changes.
 */
function isInformative({ type, status }: JsonMap): boolean {
  return status !== 'Unknown' && !(status === 'False' && roleOf(stringOrEmpty(type)) === 'fault');
}

function readByChecks(resource: CustomResource, rule: StatusRule | undefined): Reading | undefined {
  for (const check of rule?.checks ?? []) {
    const reading = check(resource);
    if (reading) return reading;
  }
  return undefined;
}

/** The generic rule, followed by a check of the rest of the status before the object may pass. */
function readGenericThoroughly(resource: CustomResource, rule: StatusRule | undefined): Reading | undefined {
  const reading = readGeneric(resource);
  if (isUnready(reading)) return reading;
  const reasons = readReasons(resource.status, resource.generation);
  // A kind with its own rule is known to summarise its details, which may mirror a cloud resource's state at any depth.
  if (rule && !rule.mayBeSilent) return reasons ?? reading;
  return worstOf([reasons, readDetails(resource)]) ?? (hasUnreadableState(resource.status) ? undefined : reading);
}

function withoutIgnored(resource: CustomResource, rule: StatusRule | undefined): CustomResource {
  const ignored = rule?.ignores;
  if (!ignored) return resource;
  const status = Object.fromEntries(Object.entries(resource.status).filter(([key]) => !ignored.includes(key)));
  return withConditions({ ...resource, status }, ({ type }) => !ignored.includes(stringOrEmpty(type)));
}

function withConditions(resource: CustomResource, keeps: (condition: JsonMap) => boolean): CustomResource {
  return { ...resource, status: { ...resource.status, conditions: mapsOf(resource.status.conditions).filter(keeps) } };
}
