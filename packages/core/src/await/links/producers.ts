import { hookOf } from '../../model/hooks.js';
import { isMap, type Json, valueAt } from '../../model/json.js';
import { runsToCompletion, templateOf } from '../../model/kinds.js';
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
 * Returns a function that finds which object in the set may create a missing object. No list of operators could be
 * complete, so any custom resource counts if it mentions the missing object or shares its name, as an ExternalSecret, a
 * Certificate or a database does.
 */
export function producersIn(
  set: readonly KubeObject[],
): (missing: ObjectRef, user: KubeObject) => KubeObject | undefined {
  const custom = set.filter(
    (object) => !isBuiltIn(object) && !isRoute(object) && object.kind !== 'CustomResourceDefinition',
  );
  const mentions = new Map(custom.map((object) => [object, new Set(stringsIn(object.spec as Json))]));
  // A Job needs its own ServiceAccount to create anything, but a hook is counted even without one.
  const jobs = set.filter(
    (object) => runsToCompletion(object) && (hookOf(object) || templateOf(object)?.spec?.serviceAccountName),
  );
  const exposed = set.filter(({ kind }) => kind === 'Ingress' || kind === 'Service');

  return (missing, user) => {
    const { kind, name, namespace } = missing;
    const isInNamespace = ({ metadata }: KubeObject): boolean => (metadata.namespace ?? namespace) === namespace;
    const isConfiguration = kind === 'Secret' || kind === 'ConfigMap';
    const sharesName = (object: KubeObject): boolean =>
      `-${name}-`.includes(`-${object.metadata.name}-`) || name.startsWith(`${object.kind.toLowerCase()}-`);
    // A certificate controller creates the Secret that an Ingress's TLS section, or an annotation, names.
    const asksFor = (object: KubeObject): boolean =>
      kind === 'Secret' &&
      stringsIn([valueAt(object, 'metadata', 'annotations') ?? null, valueAt(object, 'spec', 'tls') ?? null]).includes(
        name,
      );
    return (
      custom.find(
        (object) =>
          isInNamespace(object) && (sharesName(object) || (kind !== 'Service' && mentions.get(object)?.has(name))),
      ) ??
      exposed.find((object) => object !== user && isInNamespace(object) && asksFor(object)) ??
      jobs.find((job) => isConfiguration && isInNamespace(job) && job !== user && !needs(job, missing)) ??
      // A CSI driver may copy what it mounts into a Secret.
      (kind === 'Secret' && templateOf(user)?.spec?.volumes?.some(({ csi }) => csi?.volumeAttributes)
        ? user
        : undefined)
    );
  };
}
