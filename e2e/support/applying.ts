import { deployment, type Manifest } from './manifests.js';
import type { Namespace } from './namespace.js';
import type { PluginResult } from './plugin.js';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
export const RECREATE = { 'rollout-await/recreate': 'on-change' };

type Run = Promise<PluginResult & { readonly output: string }>;

async function run(ns: Namespace, args: readonly string[], input: readonly Manifest[] = []): Run {
  const result = await ns.plugin(args, { input });
  return { ...result, output: result.stdout + result.stderr };
}

export function diff(ns: Namespace, objects: readonly Manifest[], ...flags: string[]): Run {
  return run(ns, ['diff', '-f', '-', ...flags], objects);
}

export function apply(ns: Namespace, objects: readonly Manifest[], ...flags: string[]): Run {
  return run(ns, ['apply', '-f', '-', '--stable-for=0', ...flags], objects);
}

export function migrate(ns: Namespace, ...args: string[]): Run {
  return run(ns, ['migrate', ...args]);
}

/** A Deployment without pods, for tests that are only about its fields. */
export function idle(name: string, options: Parameters<typeof deployment>[1] = {}): Manifest {
  return deployment(name, { replicas: 0, ...options });
}

export function env(...names: string[]): { env: { name: string; value: string }[] } {
  return { env: names.map((name) => ({ name, value: '1' })) };
}

export function annotated(object: Manifest, annotations: Record<string, string>): Manifest {
  return {
    ...object,
    metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
  };
}

/** `manager/Operation`, without those that write only a subresource. */
export function managersOf({ metadata }: { metadata?: Partial<Manifest['metadata']> }): string[] {
  const entries = (metadata?.managedFields ?? []).filter(({ subresource }) => !subresource);
  return entries.map(({ manager, operation }) => `${manager}/${operation}`).sort();
}

export function untrack(ns: Namespace, ref: `${string}/${string}`): Promise<void> {
  return ns.patch(ref, { metadata: { managedFields: [{}] } });
}

/** Resolves to the run if it ends with this code. Otherwise it fails the test with all that was printed. */
export async function exits(code: number, running: Run): Run {
  const result = await running;
  if (result.code !== code) throw new Error(`Exited with ${result.code}, not ${code}:\n${result.output}`);
  return result;
}

/** Previews a change, applies it and sees that nothing is left to do. Resolves to the preview's text. */
export async function change(ns: Namespace, objects: readonly Manifest[], ...flags: string[]): Promise<string> {
  const preview = await exits(1, diff(ns, objects, ...flags));
  await exits(0, apply(ns, objects, '--wait=false', ...flags));
  await exits(0, diff(ns, objects));
  return preview.output;
}

export async function podSpecOf(ns: Namespace, name: string) {
  return (await ns.get(`deployment/${name}`)).spec?.template.spec;
}
