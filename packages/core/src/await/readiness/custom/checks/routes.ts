import { textOf } from '../../../../model/conditions.js';
import { isMap, type JsonMap } from '../../../../model/json.js';
import { readAttachment } from '../generic.js';
import { presentConditions } from '../read-conditions.js';
import { type CustomResource, mapsOf } from '../resource.js';
import type { Rule } from '../rule.js';
import { gravest, isAgainst, type Sign, within } from '../sign.js';

interface Parent {
  /** Its group, kind, namespace and name, with the defaults filled in. */
  readonly id: string;
  /** Empty where it is not given, as is the port. */
  readonly section: string;
  readonly port: string;
  readonly label: string;
}

function parentOf(ref: JsonMap, { metadata }: CustomResource): Parent {
  // Linkerd writes the core group as `core`.
  const group = textOf(ref.group ?? 'gateway.networking.k8s.io').replace(/^core$/, '');
  const namespace = textOf(ref.namespace) || textOf(metadata.namespace);
  const port = typeof ref.port === 'number' && ref.port ? `port ${ref.port}` : '';
  const section = textOf(ref.sectionName);
  const part = [section, port].filter(Boolean).join(', ');
  const name = [textOf(ref.namespace), textOf(ref.name)].filter(Boolean).join('/');
  return {
    id: [group, textOf(ref.kind) || 'Gateway', namespace, textOf(ref.name)].join('/'),
    section,
    port,
    label: `parent ${name}${part && ` (${part})`}`,
  };
}

function agree(a: string, b: string): boolean {
  return a === b || !a || !b;
}

function readEntry(entry: JsonMap, generation: number): Sign | undefined {
  const sign = readAttachment(entry, generation);
  const hasAnswered = presentConditions(entry).some(({ type }) => type === 'Accepted');
  return hasAnswered || isAgainst(sign) ? sign : { tone: 'busy', text: 'Accepted is not reported yet' };
}

/** Each parent in the spec must accept this generation. Entries for other parents are leftovers. */
function everyParentAccepts(resource: CustomResource): Sign | undefined {
  const { spec, status, generation } = resource;
  const entries = mapsOf(status.parents).map((entry) => ({
    ...parentOf(isMap(entry.parentRef) ? entry.parentRef : {}, resource),
    sign: readEntry(entry, generation),
  }));
  const signs = mapsOf(spec.parentRefs).map((ref): Sign | undefined => {
    const { id, section, port, label } = parentOf(ref, resource);
    // A controller may answer for the whole parent, or for each of its sections. An answer for another is none.
    const near = entries.filter((each) => each.id === id && agree(each.section, section) && agree(each.port, port));
    const exact = near.filter((each) => each.section === section && each.port === port);
    const answers = exact.length > 0 ? exact : near;
    // A parent that does not exist, or has no controller, writes no entry at all.
    if (answers.length === 0) return { tone: 'unmet', text: `${label} has not accepted the route` };
    // Each controller has its own entry, which outlives that controller.
    const fresh = answers.filter(({ sign }) => sign?.tone !== 'unseen');
    return within(label, gravest((fresh.length > 0 ? fresh : answers).map(({ sign }) => sign)));
  });
  return gravest(signs);
}

export const ROUTE: Rule = {
  isStatic: ({ spec }) => mapsOf(spec.parentRefs).length === 0 && (spec.useDefaultGateways ?? 'None') === 'None',
  checks: [everyParentAccepts],
};
