import * as v from 'valibot';
import { InputError } from '../../model/errors.js';
import { isMap, valueAt } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import { type Infer, listOf, optionalBoolean, optionalString, optionalStrings } from '../../model/validation.js';

export const SelectionSchema = v.strictObject({
  /** `['deploy/web', 'job/migrate']`, `['deploy', 'web', 'api']`, or types alone: `['deploy,sts']`. */
  resources: optionalStrings,
  manifests: v.optional(
    listOf(
      v.custom<Manifest>(
        (value) => isMap(valueAt(value, 'object', 'metadata')),
        'must be a manifest, as readManifests returns them',
      ),
    ),
  ),
  /** A label selector. It picks among the types' objects, or filters the manifests. */
  selector: optionalString,
  /** Every object of the types. */
  all: optionalBoolean,
  allNamespaces: optionalBoolean,
  /** The objects of this release, in the cluster's namespace. */
  release: optionalString,
});

/** Which objects, in the terms of kubectl's command line. */
export interface Selection extends Infer<typeof SelectionSchema> {}

interface TypeAndName {
  readonly type: string;
  /** Absent for all objects of the type. */
  readonly name?: string;
}

/** What "a workload" means where no type is named. */
export const WORKLOADS = ['deployments.apps', 'statefulsets.apps', 'daemonsets.apps', 'jobs.batch'];

/** Reads `resources` as kubectl reads its arguments, and refuses a selection that contradicts itself. */
export function parseResources({
  resources = [],
  manifests,
  selector,
  all,
  allNamespaces,
  release,
}: Selection): readonly TypeAndName[] {
  const [first, ...names] = resources;
  const selectingFlag = selector ? '-l' : all ? '--all' : allNamespaces ? '-A' : undefined;
  if (release !== undefined) {
    const conflict = first !== undefined ? `"${first}"` : manifests ? '-f or -k' : selectingFlag;
    if (conflict)
      throw new InputError(`--release names the targets, so it cannot be combined with ${conflict}. Drop one of them.`);
    return [];
  }
  if (manifests) {
    if (first !== undefined)
      throw new InputError(`"${first}" cannot be combined with -f or -k. Name files or objects, not both.`);
    if (allNamespaces)
      throw new InputError('-A cannot be combined with -f or -k, whose objects name their own namespaces');
    return [];
  }
  if (first === undefined) {
    if (selectingFlag) return WORKLOADS.map((type) => ({ type }));
    throw new InputError('name what to look at: TYPE/NAME, TYPE, -l SELECTOR, --all or -f FILE');
  }

  const types = first.split(',');
  const wanted = resources.some((word) => word.includes('/'))
    ? resources.map(parseTypeAndName)
    : types.flatMap((type): TypeAndName[] => (names.length > 0 ? names.map((name) => ({ type, name })) : [{ type }]));
  if (wanted.some(({ type, name }) => type === '' || name === ''))
    throw new InputError('a type or name is empty. Is a variable unset?');
  if (selectingFlag && wanted.some(({ name }) => name))
    throw new InputError(
      `${selectingFlag} cannot be combined with a name. Give the type alone, or drop ${selectingFlag}.`,
    );
  return wanted;
}

function parseTypeAndName(word: string): TypeAndName {
  const [type = '', name, ...rest] = word.split('/');
  if (/\.(ya?ml|json)$/.test(word) && (rest.length > 0 || /^\.*$/.test(type)))
    throw new InputError(`"${word}" looks like a file. Put -f before it.`);
  if (name === undefined || rest.length > 0 || type.includes(',')) {
    throw new InputError(
      `"${word}" is not TYPE/NAME. Write every target that way, or give one TYPE followed by names.`,
    );
  }
  return { type, name };
}
