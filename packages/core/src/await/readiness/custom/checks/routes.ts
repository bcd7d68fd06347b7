import { stringOrEmpty } from '../../../../model/conditions.js';
import { isMap, type JsonMap } from '../../../../model/json.js';
import { readAttachment } from '../generic.js';
import { currentConditions } from '../read-conditions.js';
import { isUnready, prefixedWith, type Reading, worstOf } from '../reading.js';
import { type CustomResource, mapsOf } from '../resource.js';
import type { StatusRule } from '../rule.js';

interface Parent {
  /** The parent's group, kind, namespace and name, with the defaults filled in. */
  readonly id: string;
  /** The sectionName, or '' if there is none. `port` is also '' if there is none. */
  readonly section: string;
  readonly port: string;
  readonly label: string;
}

function parentOf(ref: JsonMap, { metadata }: CustomResource): Parent {
  // Linkerd writes the core group as `core`.
  const group = stringOrEmpty(ref.group ?? 'gateway.networking.k8s.io').replace(/^core$/, '');
  const namespace = stringOrEmpty(ref.namespace) || stringOrEmpty(metadata.namespace);
  const port = typeof ref.port === 'number' && ref.port ? `port ${ref.port}` : '';
  const section = stringOrEmpty(ref.sectionName);
  const part = [section, port].filter(Boolean).join(', ');
  const name = [stringOrEmpty(ref.namespace), stringOrEmpty(ref.name)].filter(Boolean).join('/');
  return {
    id: [group, stringOrEmpty(ref.kind) || 'Gateway', namespace, stringOrEmpty(ref.name)].join('/'),
    section,
    port,
    label: `parent ${name}${part && ` (${part})`}`,
  };
}

function agree(a: string, b: string): boolean {
  return a === b || !a || !b;
}

function readEntry(entry: JsonMap, generation: number): Reading | undefined {
  const reading = readAttachment(entry, generation);
  const hasAnswered = currentConditions(entry).some(({ type }) => type === 'Accepted');
  return hasAnswered || isUnready(reading) ? reading : { health: 'progressing', text: 'Accepted is not reported yet' };
}

/**
 * Requires each parent in the spec to accept this generation. Status entries for other parents are left over, and
 * ignored.
 */
function everyParentAccepts(resource: CustomResource): Reading | undefined {
  const { spec, status, generation } = resource;
  const entries = mapsOf(status.parents).map((entry) => ({
    ...parentOf(isMap(entry.parentRef) ? entry.parentRef : {}, resource),
    reading: readEntry(entry, generation),
  }));
  const readings = mapsOf(spec.parentRefs).map((ref): Reading | undefined => {
    const { id, section, port, label } = parentOf(ref, resource);
    // A controller may write one entry for the whole parent, or one for each section. Another section's entry does not
    // count.
    const near = entries.filter((each) => each.id === id && agree(each.section, section) && agree(each.port, port));
    const exact = near.filter((each) => each.section === section && each.port === port);
    const answers = exact.length > 0 ? exact : near;
    // A parent that does not exist, or has no controller, writes no entry at all.
    if (answers.length === 0) return { health: 'notReady', text: `${label} has not accepted the route` };
    // Each controller has its own entry, which remains after that controller is gone. So prefer the current entries.
    const fresh = answers.filter(({ reading }) => reading?.health !== 'notObserved');
    return prefixedWith(label, worstOf((fresh.length > 0 ? fresh : answers).map(({ reading }) => reading)));
  });
  return worstOf(readings);
}

export const ROUTE: StatusRule = {
  isStatic: ({ spec }) => mapsOf(spec.parentRefs).length === 0 && (spec.useDefaultGateways ?? 'None') === 'None',
  checks: [everyParentAccepts],
};
