import { hookOf } from '../../model/hooks.js';
import { isMap, type Json, valueAt } from '../../model/json.js';
import { runsToAnEnd, templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, type ObjectRef } from '../../model/object.js';
import { isRoute } from './backends.js';
import { requirementsOf } from './requirements.js';

function stringsIn(value: Json | undefined): readonly string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) ? value.flatMap(stringsIn) : isMap(value) ? Object.values(value).flatMap(stringsIn) : [];
}

function needs(job: KubeObject, { kind, name }: ObjectRef): boolean {
  return requirementsOf(job).some(({ ref }) => ref.kind === kind && ref.name === name);
}

/**
 * Returns a lookup of the set's object that may create a missing one. No list of operators could be complete, so any
 * custom resource counts that names it or that it is named after: an ExternalSecret, a Certificate, a database.
 */
export function producersIn(
  set: readonly KubeObject[],
): (missing: ObjectRef, user: KubeObject) => KubeObject | undefined {
  const custom = set.filter(
    (object) => !isBuiltIn(object) && !isRoute(object) && object.kind !== 'CustomResourceDefinition',
  );
  const mentions = new Map(custom.map((object) => [object, new Set(stringsIn(object.spec as Json))]));
  // A Job can create nothing unless it has an account, but a hook is given the benefit of the doubt.
  const jobs = set.filter(
    (object) => runsToAnEnd(object) && (hookOf(object) || templateOf(object)?.spec?.serviceAccountName),
  );
  const exposed = set.filter(({ kind }) => kind === 'Ingress' || kind === 'Service');

  return (missing, user) => {
    const { kind, name, namespace } = missing;
    const isNear = ({ metadata }: KubeObject): boolean => (metadata.namespace ?? namespace) === namespace;
    const isSettings = kind === 'Secret' || kind === 'ConfigMap';
    const isNamesake = (object: KubeObject): boolean =>
      `-${name}-`.includes(`-${object.metadata.name}-`) || name.startsWith(`${object.kind.toLowerCase()}-`);
    // A certificate's controller fills the Secret that an Ingress, or an annotation of a Service, names.
    const asksFor = (object: KubeObject): boolean =>
      kind === 'Secret' &&
      stringsIn([valueAt(object, 'metadata', 'annotations') ?? null, valueAt(object, 'spec', 'tls') ?? null]).includes(
        name,
      );
    return (
      custom.find(
        (object) => isNear(object) && (isNamesake(object) || (kind !== 'Service' && mentions.get(object)?.has(name))),
      ) ??
      exposed.find((object) => object !== user && isNear(object) && asksFor(object)) ??
      jobs.find((job) => isSettings && isNear(job) && job !== user && !needs(job, missing)) ??
      // A volume's driver may mirror what it mounts in a Secret.
      (kind === 'Secret' && templateOf(user)?.spec?.volumes?.some(({ csi }) => csi?.volumeAttributes)
        ? user
        : undefined)
    );
  };
}
