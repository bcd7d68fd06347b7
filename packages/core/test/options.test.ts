import { expect, test } from 'vitest';
import { parseResources } from '../src/await/targets/selection.js';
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

test('a misspelt option gets a suggestion', async () => {
  await expect(WRITING.applyRelease({ prnue: false })).rejects.toThrow('Did you mean "prune"?');
});

test.for([
  [{ prune: 'false' }, '"prune" must be true or false'],
  [{ wait: null }, '"wait" must be true or false'],
  [{ timeoutMs: '5m' }, '"timeoutMs" must be a number'],
  [{ timeoutMs: Number.NaN }, '"timeoutMs" must be a number'],
  [{ graceByReason: { CrashLoop: -1 } }, '"graceByReason.CrashLoop" must be 0 or more'],
  [{ concurrency: 0 }, '"concurrency" must be a whole number, 1 or more'],
  [{ waive: 'MissingSecret' }, '"waive" must be a list'],
  [{ from: ['helm', 1] }, '"from[1]" must be a string'],
  [{ preflight: true }, '"preflight" must be "safe" or "warn" or "strict" or "off"'],
  [{ confirm: false }, '"confirm" must be a function'],
  [{ signal: new AbortController() }, '"signal" must be an AbortSignal'],
  [{ rules: [{ apiVersion: 'a/v1' }] }, '"rules[0].current" is missing'],
  [{ rules: [{ apiVersion: 'a/v1', current: 'true', faild: 'true' }] }, '"rules[0].faild" is not a known field'],
])('%j is refused, with what the option must be', async ([options, message]) => {
  await expect(WRITING.applyRelease(options)).rejects.toThrow(
    new core.InputError(`applyRelease: the option ${message}.`),
  );
});

test('a refusal does not quote the value', async () => {
  await expect(core.connect({ asGroups: 'hunter2' })).rejects.toThrow(
    new core.InputError('connect: the option "asGroups" must be a list.'),
  );
});

test('a selection is checked like options', async () => {
  await expect(core.explainObjects(cluster, { resources: 'deploy/web' })).rejects.toThrow(
    'the selection of explainObjects: the option "resources" must be a list.',
  );
  await expect(core.migrateObjects(cluster, { all: true, dryRun: true })).rejects.toThrow('has no dry run');
});

test('the dryRun of migrateObjects must be a boolean', async () => {
  await expect(OTHERS.migrateObjects({ dryRun: 'false' })).rejects.toThrow('"dryRun" must be true or false');
});

test('undefined options, Infinity and a dryRun that changes nothing are accepted', async () => {
  const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' } };
  const options = { colour: undefined, strict: undefined, timeoutMs: Number.POSITIVE_INFINITY, dryRun: true };
  await expect(core.judgeObjects([{ object }], options)).resolves.toMatchObject({ outcome: 'ready' });
  await expect(WRITING.uninstallRelease({ dryRun: false })).rejects.toThrow('the cluster was used');
});

test.for([
  [{ resources: ['deploy/web'] }, '"deploy/web"'],
  [{ manifests: [] }, '-f or -k'],
  [{ selector: 'app=web' }, '-l'],
  [{ allNamespaces: true }, '-A'],
])('a release with %j is refused, and the refusal names the conflict', ([selection, conflict]) => {
  expect(() => parseResources({ release: 'shop', ...selection })).toThrow(`cannot be combined with ${conflict}.`);
});
