import { annotated, apply, diff, exits } from './applying.js';
import { configMap, deployment, job, type Manifest, manifest, readyAfter, script } from './manifests.js';
import type { Namespace } from './namespace.js';
import type { Objects } from './objects.js';
import type { PluginResult } from './plugin.js';

type Run = ReturnType<typeof apply>;

export const PARENT = 'rollout-await.release.shop';
export const PART_OF = 'applyset.kubernetes.io/part-of';
/** The kubelet refuses it at once, so a rollout fails with no grace. */
export const BAD_IMAGE = 'Bad//Name';

export function deploy(ns: Namespace, objects: readonly Manifest[], ...flags: string[]): Run {
  return apply(ns, objects, '--release=shop', '--grace=1s', ...flags);
}

/** Deploys each set in turn, and fails the test unless all become ready. */
export async function deployed(ns: Namespace, ...sets: (readonly Manifest[])[]): Promise<void> {
  for (const set of sets) await exits(0, deploy(ns, set));
}

export function preview(ns: Namespace, objects: readonly Manifest[], ...flags: string[]): Run {
  return diff(ns, objects, '--release=shop', ...flags);
}

export async function command(ns: Namespace, ...args: string[]): Run {
  const result = await ns.plugin(args);
  return { ...result, output: result.stdout + result.stderr };
}

export function rollback(ns: Namespace, ...flags: string[]): Run {
  return command(ns, 'rollback', 'shop', '--stable-for=0', '--grace=20s', ...flags);
}

export function uninstall(ns: Namespace, ...flags: string[]): Run {
  return command(ns, 'uninstall', 'shop', ...flags);
}

export function startDeploy(ns: Namespace, input: readonly Manifest[], flags: string[] = [], kubeconfig?: string) {
  return ns.start(['apply', '-f', '-', '--release=shop', '--stable-for=0', ...flags], { input, kubeconfig });
}

/** `1 install ready`, for each revision. */
export async function revisionsOf(ns: Namespace): Promise<string[]> {
  const { report } = await exits(0, command(ns, 'history', 'shop', '-o', 'json'));
  return report.releases[0].revisions.map(({ revision, action, outcome }) => `${revision} ${action} ${outcome}`);
}

/** `name reason`, for each kept object. */
export function keptIn({ report }: PluginResult): string[] {
  return (report.kept ?? []).map(({ name, reason }) => `${name} ${reason}`).sort();
}

export async function namesOf(ns: Namespace, type: string): Promise<string[]> {
  const names = (await ns.list(type)).map(({ metadata }) => metadata.name);
  return names.filter((name) => name !== 'kube-root-ca.crt').sort();
}

export async function uidOf(ns: Namespace, ref: `${string}/${string}`): Promise<string | undefined> {
  return (await ns.find(ref))?.metadata.uid;
}

export async function imageOf(ns: Namespace, ref: `${string}/${string}` = 'deployment/web'): Promise<string> {
  return (await ns.get(ref)).spec.template.spec.containers[0].image;
}

/** Spares a test the wait for a killed run's lock. */
export async function expireLock(ns: Namespace): Promise<void> {
  if (await ns.find(`lease/${PARENT}`)) await ns.patch(`lease/${PARENT}`, { spec: { holderIdentity: null } });
}

/** A manifest with more metadata. */
export function withMetadata(object: Manifest, metadata: Partial<Manifest['metadata']>): Manifest {
  return { ...object, metadata: { ...object.metadata, ...metadata } };
}

export async function ownedBy(ns: Namespace, ref: `${string}/${string}`): Promise<Partial<Manifest['metadata']>> {
  const { apiVersion, kind, metadata } = await ns.get(ref);
  return { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }] };
}

/** Whether it exists, and is not being deleted. */
export async function stands(objects: Objects, ref: `${string}/${string}`): Promise<boolean> {
  const live = await objects.find(ref);
  return live !== undefined && !live.metadata.deletionTimestamp;
}

/** A Job that fails the rollout at once. */
export const FAILING = job('failing', { image: BAD_IMAGE });

export function maps(...names: string[]): Manifest[] {
  return names.map((name) => configMap(name, { name }));
}

export function web(image?: string, { container, ...more }: Parameters<typeof deployment>[1] = {}): Manifest {
  return deployment('web', { image, container: { ...readyAfter(), ...container }, ...more });
}

/** It stays unready until the Secret `go` exists. */
export function heldWeb(image: string): Manifest {
  return web(image, { container: { envFrom: [{ secretRef: { name: 'go' } }] } });
}

export function hook(name: string, events: string, text = 'true', more: Record<string, string> = {}): Manifest {
  return annotated(job(name, { container: script(text), backoffLimit: 0 }), { 'helm.sh/hook': events, ...more });
}

export function claim(name: string, storage = '1Gi', spec: object = {}): Manifest {
  const resources = { requests: { storage } };
  const object = manifest('v1', 'PersistentVolumeClaim', name, {
    spec: { accessModes: ['ReadWriteOnce'], storageClassName: '', resources, ...spec },
  });
  return annotated(object, { 'rollout-await/skip': 'true' });
}
