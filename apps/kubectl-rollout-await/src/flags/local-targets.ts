import { InputError, type KubeObject, type Manifest, type Selection } from '@rollout-await/core';
import { builtinByName, groupBy, groupOf, parseResources, parseSelector } from '@rollout-await/core/internal';

/** The filter that TARGETS make of saved objects. It throws if a named object is not among them. */
export function targetFilter(
  manifests: readonly Manifest[],
  selection: Selection,
  namespace: string | undefined,
): (object: KubeObject, isOwned: boolean) => boolean {
  const wanted = selection.resources?.length ? parseResources(selection) : undefined;
  const matches = parseSelector(selection.selector ?? '');
  const byName = groupBy(wanted ?? [], ({ name }) => name);
  const operandsFor = (object: KubeObject): NonNullable<typeof wanted> => {
    if (namespace && (object.metadata.namespace ?? namespace) !== namespace) return [];
    const candidates = [...(byName.get(object.metadata.name) ?? []), ...(byName.get(undefined) ?? [])];
    return candidates.filter(({ type }) => isOfType(object, type));
  };

  const present = new Set(manifests.flatMap(({ object }) => operandsFor(object)));
  const absent = wanted?.find((each) => each.name && !present.has(each));
  if (absent)
    throw new InputError(`${absent.type}/${absent.name} is not in the input. Check the name and the namespace.`);
  return (object, isOwned) => {
    if (!matches(object.metadata.labels)) return false;
    if (wanted) return operandsFor(object).length > 0;
    return !isOwned && (!namespace || object.metadata.namespace === namespace);
  };
}

/** There is no discovery without a cluster, so a custom kind matches its name and the usual English plurals. */
function isOfType({ apiVersion, kind }: KubeObject, type: string): boolean {
  const builtin = builtinByName(type);
  if (builtin) return builtin.kind === kind && groupOf(builtin.apiVersion) === groupOf(apiVersion);
  const [name = '', ...group] = type.toLowerCase().split('.');
  const singular = kind.toLowerCase();
  const forms = [singular, `${singular}s`, `${singular}es`, singular.replace(/y$/, 'ies')];
  return forms.includes(name) && groupOf(apiVersion).startsWith(group.join('.'));
}
