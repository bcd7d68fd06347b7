import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../api.js';
import type { Pod } from './host.js';

export interface PodListener {
  /** Every bound pod there is: any other is gone. */
  listed(pods: readonly Pod[]): void;
  changed(pod: Pod): void;
  deleted(pod: Pod): void;
}

const BOUND_PODS = `/api/v1/pods?fieldSelector=${encodeURIComponent('spec.nodeName!=')}`;

/** Follows the pods that have a node, for ever. Whatever goes wrong, it lists again. */
export async function watchPods(api: Api, listener: PodListener): Promise<never> {
  for (;;) {
    try {
      const list = await api.json<{ metadata: { resourceVersion: string }; items: Pod[] }>(BOUND_PODS);
      listener.listed(list.items);
      let version: string | undefined = list.metadata.resourceVersion;
      while (version) version = await follow(api, version, listener);
    } catch (error) {
      console.error(`watching pods: ${error}`);
    }
    await sleep(250);
  }
}

/** Resolves to the version to go on from, or to `undefined` if the server refused this one. */
async function follow(api: Api, from: string, listener: PodListener): Promise<string | undefined> {
  let version: string | undefined = from;
  const input = await api.stream(`${BOUND_PODS}&watch=true&resourceVersion=${from}`);
  for await (const line of createInterface({ input })) {
    const { type, object } = JSON.parse(line) as { type: string; object: Pod };
    if (type === 'ERROR') {
      input.destroy();
      return undefined;
    }
    version = object.metadata.resourceVersion;
    if (type === 'DELETED') listener.deleted(object);
    else listener.changed(object);
  }
  return version;
}
