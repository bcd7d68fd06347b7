import { type PodOptions, readyAfter } from './manifests.js';
import type { Namespace, PluginOptions } from './namespace.js';
import type { PluginResult } from './plugin.js';

/** Pods that count as ready as soon as they are. */
export const PROBED = { container: readyAfter() } satisfies PodOptions;

/** Pods that do not start until `release`, so that a test decides the order of things, however slow the machine. */
export const HELD = { ...PROBED, pod: { schedulingGates: [{ name: 'example.com/held' }] } } satisfies PodOptions;
export const IS_HELD = 'Held by a scheduling gate';

/** Lets held pods start, one after another, until so many have. */
export async function release(ns: Namespace, pods = 1): Promise<void> {
  for (let released = 0; released < pods; released++) {
    const { metadata } = await ns.until('pod', (pod) => pod.spec?.schedulingGates && !pod.metadata.deletionTimestamp);
    await ns.patch(`pod/${metadata.name}`, { spec: { schedulingGates: null } });
  }
}

/** Starts a wait with a JSON report. Its plain lines are on stderr. */
export function startWait(ns: Namespace, line: string, options?: PluginOptions): ReturnType<Namespace['start']> {
  return ns.start([...line.split(' '), '-o', 'json'], options);
}

/** The exit code and each object's reason, such as `0 Ready` or `1 Ready CrashLoop`. */
export function verdictOf({ code, report, stderr }: PluginResult): string {
  return [code, ...(report?.objects.map(({ reason }) => reason) ?? [stderr])].join(' ');
}

export async function wait(ns: Namespace, line: string, options?: PluginOptions): Promise<string> {
  return verdictOf(await startWait(ns, line, options).result);
}
