import { textOf } from '../../../model/conditions.js';
import type { JsonMap } from '../../../model/json.js';
import { roleOf } from './condition-roles.js';
import { conditionsNameGeneration, type Observed, observedOf, readStale } from './generations.js';
import { isInDoubt, readGeneric, readLevel } from './generic.js';
import { readDetails } from './read-details.js';
import { readReasons } from './read-reasons.js';
import { type CustomResource, mapsOf } from './resource.js';
import type { Rule } from './rule.js';
import { gravest, ifAgainst, isAgainst, type Sign, UNSEEN } from './sign.js';

export function observedBy(resource: CustomResource, rule: Rule | undefined): Observed | undefined {
  return rule?.observed ? rule.observed(resource) : observedOf(resource.status);
}

/** What a status says, by the kind's rule and then the generic one. */
export function signOf(whole: CustomResource, rule: Rule | undefined): Sign | undefined {
  const resource = withoutIgnored(whole, rule);
  const sign = firstAnswer(resource, rule) ?? readWithSecondLook(resource, rule);
  const observed = observedBy(resource, rule);
  const isStale = sign?.tone === 'unseen' || (observed !== undefined && observed.generation < resource.generation);
  return isStale ? readStale(resource, sign, observed) : sign;
}

/** What holds back a kind that is ready once it exists. */
export function faultOfSilent(whole: CustomResource, rule: Rule): Sign | undefined {
  const resource = withConditions(withoutIgnored(whole, rule), saysSomething);
  const { status, generation } = resource;
  const fault =
    firstAnswer(resource, rule) ?? gravest([readLevel(status, generation), readReasons(status, generation)]);
  const observed = observedBy(resource, rule);
  const isBehind = observed !== undefined && observed.generation < generation;
  if (fault?.tone === 'unseen' || (isBehind && isAgainst(fault))) return readStale(resource, fault, observed);
  // Where only faults are written, the generation stays behind for good once they are mended. Conditions are kept up.
  const isKeptUp = mapsOf(status.conditions).length > 0 && !conditionsNameGeneration(status);
  return isBehind && isKeptUp ? UNSEEN : ifAgainst(fault);
}

/** On a silent kind, `Unknown` is a default of the schema that nobody replaces. */
function saysSomething({ type, status }: JsonMap): boolean {
  return status !== 'Unknown' && !(status === 'False' && roleOf(textOf(type)) === 'fault');
}

function firstAnswer(resource: CustomResource, rule: Rule | undefined): Sign | undefined {
  for (const check of rule?.checks ?? []) {
    const sign = check(resource);
    if (sign) return sign;
  }
  return undefined;
}

/** The generic rule, which looks at everything else in the status before it lets an object pass. */
function readWithSecondLook(resource: CustomResource, rule: Rule | undefined): Sign | undefined {
  const sign = readGeneric(resource);
  if (isAgainst(sign)) return sign;
  const reasons = readReasons(resource.status, resource.generation);
  // A kind with a rule is known to sum up its details, which may mirror a cloud's state at any depth.
  if (rule && !rule.mayBeSilent) return reasons ?? sign;
  return gravest([reasons, readDetails(resource)]) ?? (isInDoubt(resource.status) ? undefined : sign);
}

function withoutIgnored(resource: CustomResource, rule: Rule | undefined): CustomResource {
  const ignored = rule?.ignores;
  if (!ignored) return resource;
  const status = Object.fromEntries(Object.entries(resource.status).filter(([key]) => !ignored.includes(key)));
  return withConditions({ ...resource, status }, ({ type }) => !ignored.includes(textOf(type)));
}

function withConditions(resource: CustomResource, keeps: (condition: JsonMap) => boolean): CustomResource {
  return { ...resource, status: { ...resource.status, conditions: mapsOf(resource.status.conditions).filter(keeps) } };
}
