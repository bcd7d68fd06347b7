import { groupOf, type TypeRef } from '../../model/object.js';
import { closest } from '../../model/suggest.js';
import { BUILTIN_RESOURCES } from '../builtin-resources.js';
import { type Catalog, findByName } from './catalog.js';

/** Why the catalog lacks a manifest's type, and what to write instead. */
export function explainUnserved({ resources, unavailable }: Catalog, { apiVersion, kind }: TypeRef): string {
  if (unavailable.includes(apiVersion)) return explainUnavailable(apiVersion);
  const problem = `the cluster does not serve ${kind} in ${apiVersion}`;
  if (kind === 'PodSecurityPolicy') return `${problem}: Kubernetes 1.25 removed it; use Pod Security admission`;

  const group = groupOf(apiVersion);
  const inGroup = resources.filter((each) => groupOf(each.apiVersion) === group);
  const sameKind = resources.filter((each) => each.kind === kind);
  // Unrelated projects reuse kinds, so another group is suggested only for a built-in group or a misspelling.
  const isBuiltInGroup = !group.includes('.') || BUILTIN_RESOURCES.some((each) => groupOf(each.apiVersion) === group);
  const closestGroup = closest(group, new Set(sameKind.map((each) => groupOf(each.apiVersion))));
  const successor =
    sameKind.find((each) => groupOf(each.apiVersion) === closestGroup) ?? (isBuiltInGroup ? sameKind[0] : undefined);
  if (successor) return `${problem}; use apiVersion ${successor.apiVersion}`;

  const kinds = (isBuiltInGroup ? [...inGroup, ...BUILTIN_RESOURCES] : inGroup).map((each) => each.kind);
  const guess = closest(kind, kinds);
  const guessed = guess ? [...inGroup, ...BUILTIN_RESOURCES].filter((each) => each.kind === guess) : [];
  if (guessed.some((each) => each.apiVersion === apiVersion)) return `${problem}; did you mean ${guess}?`;
  if (guessed[0]) return `${problem}; did you mean ${guess} in ${guessed[0].apiVersion}?`;
  if (isBuiltInGroup) return `${problem}; check the kind and apiVersion against kubectl api-resources`;
  return `${problem}; install its CustomResourceDefinition first`;
}

/** Why the catalog has no match for a command-line TYPE. */
export function explainUnknown({ resources, unavailable }: Catalog, type: string): string {
  const [name = '', ...rest] = type.toLowerCase().split('.');
  const qualifiers = [rest.join('.'), rest.slice(1).join('.')].filter(Boolean);
  const unanswering = unavailable.find((each) => qualifiers.some((qualifier) => groupOf(each).startsWith(qualifier)));
  if (unanswering) return explainUnavailable(unanswering);

  const problem = `the cluster has no resource type "${type}"`;
  const names = resources.flatMap((each) => [each.singular, each.plural, ...each.shortNames, ...each.categories]);
  const guess = closest(name, names);
  if (guess) {
    const qualified = [guess, ...rest].join('.');
    const group = groupOf(findByName(resources, guess)?.apiVersion ?? '');
    const whole =
      rest.length === 0 || findByName(resources, qualified) ? qualified : group ? `${guess}.${group}` : guess;
    return `${problem}; did you mean "${whole}"?`;
  }
  if (unavailable.length === 0) return `${problem}; see kubectl api-resources`;
  return `${problem}, unless it belongs to an API that is not answering (${unavailable.join(', ')}); see kubectl get apiservices`;
}

function explainUnavailable(apiVersion: string): string {
  const service = apiVersion.split('/').reverse().join('.');
  return `the API ${apiVersion} is registered but not answering; see kubectl describe apiservice ${service}`;
}
