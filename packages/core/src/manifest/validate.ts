import { InputError } from '../model/errors.js';
import { isMap, type JsonMap, valueAt } from '../model/json.js';
import type { KubeObject, Place } from '../model/object.js';
import { placeOf } from './locate.js';
import type { FieldPath } from './source.js';

interface Problem {
  readonly message: string;
  readonly path?: FieldPath;
}

/** Checks what is needed to address an object. The rest is for the server to judge. */
export function toObject(value: unknown, place: Place): KubeObject {
  const named = withHookName(value);
  const problem = findProblem(named, place.file);
  if (!problem) return named as KubeObject;
  throw new InputError(problem.message, problem.path ? placeOf({ place }, problem.path) : place);
}

/** A hook runs again by being created again, so one name serves for all its runs. `generateName` stays to say so. */
function withHookName(value: unknown): unknown {
  if (!isMap(value) || !isMap(value.metadata)) return value;
  const { metadata } = value;
  const { name, generateName } = metadata;
  if (name || typeof generateName !== 'string' || !valueAt(metadata, 'annotations', 'argocd.argoproj.io/hook'))
    return value;
  return { ...value, metadata: { ...metadata, name: `${generateName.replace(/-?$/, '-')}hook` } };
}

export function isObject(value: unknown, place: Place): value is KubeObject {
  return findProblem(value, place.file) === undefined;
}

function findProblem(value: unknown, file: string): Problem | undefined {
  if (Array.isArray(value)) {
    return { message: 'this is a list, not an object; put "---" between objects, or wrap them in a "kind: List"' };
  }
  if (!isMap(value)) return { message: 'this is not a Kubernetes object; one has apiVersion, kind and metadata' };
  const purpose = otherPurpose(value, file.split(/[\\/]/).at(-1) ?? file);
  return purpose ? { message: purpose } : (checkType(value) ?? checkMetadata(value));
}

/** Files that live beside manifests and are easily passed for one. */
function otherPurpose(value: JsonMap, name: string): string | undefined {
  const { apiVersion, kind, metadata } = value;
  const isKustomize = typeof apiVersion === 'string' && apiVersion.startsWith('kustomize.config.k8s.io/');
  if (isKustomize || (!metadata && (kind === 'Kustomization' || /^kustomization(\.ya?ml)?$/i.test(name)))) {
    return 'this is a kustomization, not a manifest; pass its directory with -k';
  }
  if (kind === 'Config' && !metadata && 'clusters' in value) {
    return 'this is a kubeconfig, not a manifest; pass it with --kubeconfig';
  }
  if (kind !== undefined || metadata !== undefined) return undefined;
  const render = 'render the chart with "helm template" and pipe it to -f -';
  if (name === 'Chart.yaml') return `this describes a Helm chart and is not a manifest; ${render}`;
  if (apiVersion !== undefined) return undefined;
  if (/values/i.test(name)) return `this looks like Helm values, not a manifest; ${render}`;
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
