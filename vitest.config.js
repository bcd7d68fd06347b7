import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (file) => fileURLToPath(new URL(`packages/core/src/${file}`, import.meta.url));
const alias = { '@rollout-await/core/internal': source('internal.ts'), '@rollout-await/core': source('index.ts') };

const onTestbed = (name, files) => ({
  resolve: { alias },
  test: {
    name,
    isolate: false,
    include: [files],
    globalSetup: 'e2e/support/global-setup.ts',
    testTimeout: 180_000,
    hookTimeout: 120_000,
  },
});

export default defineConfig({
  test: {
    // End-to-end tests mostly wait, so even two cores can carry several files at once.
    maxWorkers: Math.max(4, availableParallelism() - 1),
    projects: [
      {
        resolve: { alias },
        test: {
          name: 'unit',
          isolate: false,
          // ink paints no frame in CI. It decides once, as it loads, and the files of a worker share that copy.
          env: { CI: 'false', CONTINUOUS_INTEGRATION: 'false' },
          include: ['{packages,apps}/*/test/**/*.test.{ts,tsx}'],
          testTimeout: 60_000,
        },
      },
      onTestbed('e2e', 'e2e/*.test.ts'),
      onTestbed('slow', 'e2e/slow/*.test.ts'),
    ],
  },
});
