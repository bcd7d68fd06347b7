import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, kubeconfigText, type Relay, startRelay, startTestbed, type Testbed } from '@rollout-await/testbed';

export const ROUND_TRIP_MS = 20;
/** Room for 11,000 pods and their replacements. */
export const NODES = 24;

/** The cluster, the slow link that the measured programs use, and a fast one for setting up. */
export interface Rig {
  readonly testbed: Testbed;
  readonly relay: Relay;
  readonly api: Client;
  /** The single executable, and the same program as npm installs it. */
  readonly plugin: string;
  readonly packaged: string;
  readonly kubectl: string;
  readonly env: NodeJS.ProcessEnv;
  /** Writes objects as a YAML stream, and returns the path. */
  file(name: string, objects: readonly object[]): string;
  stop(): Promise<void>;
}

export async function startRig(): Promise<Rig> {
  const testbed = await startTestbed({ nodes: NODES, events: false });
  const relay = await startRelay({ port: testbed.port, roundTripMs: ROUND_TRIP_MS });
  const api = new Client(testbed.connection);
  const [plugin = '', packaged = ''] = ['release', 'dist'].map((folder) =>
    fileURLToPath(new URL(`../../../${folder}/kubectl-rollout_await`, import.meta.url)),
  );
  const home = join(testbed.folder, 'home');
  mkdirSync(home);
  const kubeconfig = join(home, 'kubeconfig');
  writeFileSync(kubeconfig, kubeconfigText({ ...testbed.connection, server: `https://127.0.0.1:${relay.port}` }), {
    mode: 0o600,
  });
  const PATH = [dirname(plugin), dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter);
  return {
    testbed,
    relay,
    api,
    plugin,
    packaged,
    kubectl: join(testbed.bin, 'kubectl'),
    // Nothing else is inherited: NODE_EXTRA_CA_CERTS alone can add 65 ms to Node's start.
    env: { PATH, HOME: home, KUBECONFIG: kubeconfig },
    file(name, objects) {
      const path = join(home, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, objects.map((object) => `---\n${JSON.stringify(object)}\n`).join(''));
      return path;
    },
    async stop() {
      api.close();
      await relay.close();
      await testbed.stop();
    },
  };
}
