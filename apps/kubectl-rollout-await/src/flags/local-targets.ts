import { InputError, type KubeObject, type Manifest, type Selection } from '@rollout-await/core';
import { builtinByName, groupOf, parseResources, parseSelector } from '@rollout-await/core/internal';

/** Applies TARGETS to a dump, and refuses a name that it lacks. */
export function pickerFor(
  manifests: readonly Manifest[],
  selection: Selection,
  namespace: string | undefined,
): (object: KubeObject, isOwned: boolean) => boolean {
  const wanted = selection.resources?.length ? parseResources(selection) : undefined;
  const matches = parseSelector(selection.selector ?? '');
  const isNamed = (object: KubeObject, type: string, name = object.metadata.name): boolean =>
    isOfType(object, type) &&
    name === object.metadata.name &&
    (!namespace || (object.metadata.namespace ?? namespace) === namespace);

  const absent = wanted?.find(({ type, name }) => name && !manifests.some(({ object }) => isNamed(object, type, name)));
  if (absent)
    throw new InputError(`${absent.type}/${absent.name} is not in the input. Check the name and the namespace.`);
  return (object, isOwned) => {
    if (!matches(object.metadata.labels)) return false;
    if (wanted) return wanted.some(({ type, name }) => isNamed(object, type, name));
    return !isOwned && (!namespace || object.metadata.namespace === namespace);
  };
}

/** No server can say what a type's name means, so a custom kind goes by its usual plurals. */
function isOfType({ apiVersion, kind }: KubeObject, type: string): boolean {
  const builtin = builtinByName(type);
  if (builtin) return builtin.kind === kind && groupOf(builtin.apiVersion) === groupOf(apiVersion);
  const [name = '', ...group] = type.toLowerCase().split('.');
  const singular = kind.toLowerCase();
  const forms = [singular, `${singular}s`, `${singular}es`, singular.replace(/y$/, 'ies')];
  return forms.includes(name) && groupOf(apiVersion).startsWith(group.join('.'));
}
