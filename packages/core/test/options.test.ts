import { expect, test } from 'vitest';
import * as core from '../src/index.js';

/** Any use of it is an error, so a verb that goes on fails with another message. */
const cluster = new Proxy({}, { get: () => expect.unreachable('the cluster was used') });

const WRITING = {
  applyManifests: (options) => core.applyManifests(cluster, [], options).next(),
  applyRelease: (options) => core.applyRelease(cluster, 'shop', [], options).next(),
  rollbackRelease: (options) => core.rollbackRelease(cluster, 'shop', options).next(),
  uninstallRelease: (options) => core.uninstallRelease(cluster, 'shop', options).next(),
};
const OTHERS = {
  diffManifests: (options) => core.diffManifests(cluster, [], options),
  diffRelease: (options) => core.diffRelease(cluster, 'shop', [], options),
  diffRollback: (options) => core.diffRollback(cluster, 'shop', options),
  diffUninstall: (options) => core.diffUninstall(cluster, 'shop', options),
  awaitObjects: (options) => core.awaitObjects(cluster, { all: true }, options).next(),
  explainObjects: (options) => core.explainObjects(cluster, { all: true }, options),
  migrateObjects: (options) => core.migrateObjects(cluster, { all: true }, options),
  releaseHistory: (options) => core.releaseHistory(cluster, options),
  judgeObjects: (options) => core.judgeObjects([], options),
  connect: (options) => core.connect(options),
};

test.for(Object.entries(WRITING))('%s refuses dryRun, and names its preview', async ([name, call]) => {
  await expect(call({ dryRun: true })).rejects.toThrow(new RegExp(`^${name} has no dry run.*call diff[A-Z]`));
});

test.for(Object.entries({ ...WRITING, ...OTHERS }))(
  '%s refuses an option that it does not know',
  async ([name, call]) => {
    await expect(call({ colour: 'blue' })).rejects.toThrow(`${name} has no option "colour"`);
  },
);

test('a misspelt option is told its name', async () => {
  await expect(WRITING.applyRelease({ prnue: false })).rejects.toThrow('Did you mean "prune"?');
});
