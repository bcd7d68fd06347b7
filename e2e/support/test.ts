import { Client } from '@rollout-await/testbed';
import { test as base, inject } from 'vitest';
import { Namespace } from './namespace.js';

let api: Client | undefined;

/** vitest's `test`, with `ns`: a namespace of the test's own. */
export const test = base.extend<{ ns: Namespace }>({
  ns: async ({ signal }, use) => {
    const cluster = inject('cluster');
    api ??= new Client(cluster.connection);
    const ns = new Namespace(cluster, api, signal);
    try {
      await ns.open();
      await use(ns);
    } finally {
      await ns.close();
    }
  },
});
