import { applyManifests, type Cluster, connect, type KubeObject, type Report } from '@rollout-await/core';
import type { Manifest } from './manifests.js';
import type { Namespace } from './namespace.js';

/** The library, for tests that make too many runs to start a process for each. Close it afterwards. */
export function connectTo(ns: Namespace, onRequest?: (line: string) => void): Promise<Cluster> {
  return connect({ kubeconfig: ns.kubeconfig, env: { HOME: ns.folder }, onRequest });
}

export function manifestsOf(objects: readonly Manifest[]): { object: KubeObject }[] {
  return objects.map((object) => ({ object: JSON.parse(JSON.stringify(object)) }));
}

export async function applied(
  cluster: Cluster,
  objects: readonly Manifest[],
  options: Parameters<typeof applyManifests>[2] = {},
): Promise<Report> {
  for await (const event of applyManifests(cluster, manifestsOf(objects), { wait: false, ...options })) {
    if (event.kind === 'Report') return event;
  }
  throw new Error('The run ended without a report');
}

/** The lines of a request log that could change the cluster. */
export function writesIn(lines: readonly string[]): string[] {
  return lines.filter((line) => /\b(PATCH|POST|PUT|DELETE) http/.test(line) && !/dryRun=|accessreviews/.test(line));
}
