// Runs the built plugin on a throwaway cluster: one good rollout, then one with a wrong image tag.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startTestbed, TestbedError } from '@rollout-await/testbed';

const root = fileURLToPath(new URL('..', import.meta.url));

async function show(testbed, expected, ...words) {
  console.log(`\n$ kubectl ${words.join(' ')}`);
  const env = {
    ...process.env,
    KUBECONFIG: testbed.kubeconfig,
    KUBECACHEDIR: join(testbed.folder, 'cache'),
    PATH: [join(root, 'dist'), process.env.PATH].join(delimiter),
  };
  const [code] = await once(spawn(join(testbed.bin, 'kubectl'), words, { cwd: root, env, stdio: 'inherit' }), 'exit');
  if (code !== expected) throw new Error(`that should have exited ${expected}, not ${code}`);
}

async function demonstrate() {
  console.log('Starting a throwaway Kubernetes control plane...');
  const testbed = await startTestbed();
  try {
    await show(testbed, 0, 'rollout-await', 'apply', '-f', 'examples/shop', '--timeout=40s');
    await show(testbed, 0, 'set', 'image', 'deploy/web', 'app=registry.example.com/shop/web:1.22-missing');
    await show(testbed, 1, 'rollout-await', 'deploy/web', '--grace=5s', '--timeout=40s');
  } finally {
    await testbed.stop();
  }
}

try {
  await demonstrate();
  console.log('\nBoth rollouts ended as they should: the first ready, the second failed with its cause.');
} catch (error) {
  console.error(error instanceof TestbedError ? error.message : `The demo failed: ${error.message}`);
  process.exitCode = 1;
}
