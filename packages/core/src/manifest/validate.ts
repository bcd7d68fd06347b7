import { InputError } from '../model/errors.js';
import { isMap, type JsonMap, valueAt } from '../model/json.js';
import type { Manifest } from '../model/manifest.js';
import { type KubeObject, keyOfObject, type Place } from '../model/object.js';
import { placeOf } from './locate.js';
import type { FieldPath } from './source.js';

interface Problem {
  readonly message: string;
  readonly path?: FieldPath;
}

/** Checks the fields that are needed to address an object. The API server checks the rest. */
export function toObject(value: unknown, place: Place): KubeObject {
  const named = withHookName(value);
  const problem = findProblem(named, place.file);
  if (!problem) return named as KubeObject;
  throw new InputError(problem.message, problem.path ? placeOf({ place }, problem.path) : place);
}

/**
 * Gives a fixed name to a hook that has only `generateName`. The hook is created anew for each run, so one name serves
 * for all of them. `generateName` stays, to show that the name is ours.
 */
function withHookName(value: unknown): unknown {
  if (!isMap(value) || !isMap(value.metadata)) return value;
  const { metadata } = value;
  const { name, generateName } = metadata;
  const isHook = ['helm.sh/hook', 'argocd.argoproj.io/hook'].some((key) => valueAt(metadata, 'annotations', key));
  if (name || typeof generateName !== 'string' || !isHook) return value;
  return { ...value, metadata: { ...metadata, name: hookNameFor(generateName) } };
}

function hookNameFor(generateName: string): string {
  return `${generateName.replace(/-?$/, '-')}hook`;
}

/** Hooks that share a `generateName` are different objects, so the second and later ones get a number. */
export function withDistinctHookNames(manifests: readonly Manifest[]): Manifest[] {
  const counts = new Map<string, number>();
  return manifests.map((manifest) => {
    const { object } = manifest;
    const { name, generateName } = object.metadata;
    if (typeof generateName !== 'string' || name !== hookNameFor(generateName)) return manifest;
    const number = (counts.get(keyOfObject(object)) ?? 0) + 1;
    counts.set(keyOfObject(object), number);
    if (number === 1) return manifest;
    return { ...manifest, object: { ...object, metadata: { ...object.metadata, name: `${name}-${number}` } } };
  });
}

export function isObject(value: unknown, place: Place): value is KubeObject {
  return findProblem(value, place.file) === undefined;
}

function findProblem(value: unknown, file: string): Problem | undefined {
  if (Array.isArray(value)) {
    return { message: 'this is a list, not an object; put "---" between objects, or wrap them in a "kind: List"' };
  }
  if (!isMap(value)) return { message: 'this is not a Kubernetes object; one has apiVersion, kind and metadata' };
  const message = describeNonManifest(value, file.split(/[\\/]/).at(-1) ?? file);
  return message ? { message } : (checkType(value) ?? checkMetadata(value));
}

/** Returns a message if this is one of the files that lie beside manifests and are easily passed by mistake. */
function describeNonManifest(value: JsonMap, name: string): string | undefined {
  const { apiVersion, kind, metadata } = value;
  const isKustomize = typeof apiVersion === 'string' && apiVersion.startsWith('kustomize.config.k8s.io/');
  if (isKustomize || (!metadata && (kind === 'Kustomization' || /^kustomization(\.ya?ml)?$/i.test(name)))) {
    return 'this is a kustomization, not a manifest; pass its directory with -k';
  }
  if (kind === 'Config' && !metadata && 'clusters' in value) {
    return 'this is a kubeconfig, not a manifest; pass it with --kubeconfig';
  }
  if (kind !== undefined || metadata !== undefined) return undefined;
  const remedy = 'give apply or diff the chart with --chart, and its values with --values';
  if (name === 'Chart.yaml') return `this describes a Helm chart and is not a manifest; ${remedy}`;
  if (apiVersion !== undefined) return undefined;
  if (/values/i.test(name)) return `this looks like Helm values, not a manifest; ${remedy}`;
  return 'this is not a manifest, as it has no apiVersion, kind or metadata; leave it out';
}

function checkType(value: JsonMap): Problem | undefined {
  for (const [field, example] of [
    ['kind', 'Deployment'],
    ['apiVersion', 'apps/v1'],
  ] as const) {
    if (typeof value[field] === 'string' && value[field] !== '') continue;
    const misspelt = Object.keys(value).find((key) => key !== field && key.toLowerCase() === field.toLowerCase());
    if (misspelt) return { message: `"${misspelt}" must be spelled "${field}"`, path: [misspelt] };
    return { message: `the object has no ${field}; add one, such as "${field}: ${example}"`, path: [field] };
  }
  return undefined;
}

function checkMetadata({ kind, metadata }: JsonMap): Problem | undefined {
  if (!isMap(metadata) || (metadata.name ?? '') === '') {
    const remedy =
      isMap(metadata) && metadata.generateName
        ? 'generateName names a new object each time; set a name, or run "kubectl create -o name" and wait for that'
        : 'add one';
    return { message: `the ${kind} has no metadata.name; ${remedy}`, path: ['metadata', 'name'] };
  }
  for (const field of ['name', 'namespace']) {
    const text = metadata[field] ?? '';
    const path = ['metadata', field];
    if (typeof text !== 'string') return notText(`metadata.${field}`, text, path);
    if (/^\.\.?$|[/%]/.test(text)) return { message: `metadata.${field} may not be "." or "..", or hold / or %`, path };
  }
  for (const field of ['labels', 'annotations']) {
    const entries = metadata[field] ?? {};
    if (!isMap(entries)) return { message: `metadata.${field} must be "key: value" pairs`, path: ['metadata', field] };
    for (const [key, text] of Object.entries(entries)) {
      if (text === null || typeof text === 'string') continue;
      // A malformed name, such as `password=hunter2`, may hold a Secret's value.
      const name = /^[\w./-]+$/.test(key) ? JSON.stringify(key) : 'on this line';
      return notText(`the ${field.slice(0, -1)} ${name}`, text, ['metadata', field, key]);
    }
  }
  return undefined;
}

function notText(what: string, value: unknown, path: FieldPath): Problem {
  const type = typeof value === 'object' ? 'a map or list' : typeof value === 'boolean' ? 'a boolean' : 'a number';
  return { message: `${what} must be a string but reads as ${type}; put its value in quotes`, path };
}
