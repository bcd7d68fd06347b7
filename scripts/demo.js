// Runs the built plugin on a throwaway cluster: one good rollout, then one with a wrong image tag.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startTestbed, TestbedError } from '@rollout-await/testbed';

const root = fileURLToPath(new URL('..', import.meta.url));

/** @type {(words: string[], expected: number, program: string[], env: NodeJS.ProcessEnv) => Promise<void>} */
async function show(words, expected, [command = '', ...args], env) {
  console.log(`\n$ kubectl ${words.join(' ')}`);
  const [code] = await once(spawn(command, args, { cwd: root, env, stdio: 'inherit' }), 'exit');
  if (code !== expected) throw new Error(`that should have exited ${expected}, not ${code}`);
}

/** @param {import('@rollout-await/testbed').Testbed} testbed */
async function runOn(testbed) {
  const PATH = [join(root, 'dist'), process.env.PATH].join(delimiter);
  const env = { ...process.env, PATH, KUBECONFIG: testbed.kubeconfig, KUBECACHEDIR: join(testbed.folder, 'cache') };
  /** @type {(expected: number, ...words: string[]) => Promise<void>} */
  const kubectl = (expected, ...words) => show(words, expected, [join(testbed.bin, 'kubectl'), ...words], env);
  try {
    await kubectl(0, 'rollout-await', 'apply', '-f', 'examples/shop', '--timeout=40s');
    await kubectl(0, 'set', 'image', 'deploy/web', 'app=registry.example.com/shop/web:1.22-missing');
    await kubectl(1, 'rollout-await', 'deploy/web', '--grace=5s', '--timeout=40s');
  } finally {
    await testbed.stop();
  }
}

/** @param {string} why */
async function replayInstead(why) {
  console.log(`${why}\n\nWith no cluster, this replays the same two rollouts as they were recorded on a real one.`);
  for (const [name, expected] of Object.entries({ 'good-rollout': 0, 'wrong-tag': 1 })) {
    const words = ['replay', `examples/recordings/${name}.jsonl`];
    await show(
      ['rollout-await', ...words],
      expected,
      [process.execPath, join(root, 'dist/main.cjs'), ...words],
      process.env,
    );
  }
}

try {
  console.log('Starting a throwaway Kubernetes control plane...');
  await startTestbed().then(runOn, (error) => {
    if (!(error instanceof TestbedError) || error.code === 'StartFailed') throw error;
    return replayInstead(error.message);
  });
  console.log('\nBoth rollouts ended as they should: the first ready, the second failed with its cause.');
} catch (error) {
  console.error(`The demo failed: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
