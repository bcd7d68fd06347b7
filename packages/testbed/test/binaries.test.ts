import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { type BinaryOptions, ensureControlPlane, ensureHelm } from '../src/binaries.js';

/** A machine whose PATH holds nothing, or only a conda that runs this script with the prefix in `$5`. */
function machine(conda?: string): BinaryOptions & { home: string; cache: string } {
  const home = mkdtempSync(join(tmpdir(), 'binaries-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  mkdirSync(join(home, 'bin'));
  if (conda) {
    const text = `#!/bin/sh\nPATH="${process.env.PATH}"\necho "$@" >>"${home}/calls"\nmkdir -p "$5/bin"\n${conda}\n`;
    writeFileSync(join(home, 'bin/conda'), text, { mode: 0o755 });
  }
  const env = { PATH: join(home, 'bin'), XDG_CACHE_HOME: home };
  return { home, cache: join(home, 'kubectl-rollout-await/testbed'), env, onInstall: () => {} };
}

const INSTALL_HELM = 'touch "$5/bin/helm"; chmod +x "$5/bin/helm"';

test('with no binaries and no installer, it says what to install', async () => {
  await expect(ensureControlPlane(machine())).rejects.toMatchObject({
    code: 'BinariesMissing',
    message: expect.stringMatching(/Install micromamba, mamba or conda.*TESTBED_BIN/),
  });
});

test('names what TESTBED_BIN lacks', async () => {
  const { home } = machine();
  writeFileSync(join(home, 'etcd'), '', { mode: 0o755 });
  await expect(ensureControlPlane({ env: { TESTBED_BIN: home } })).rejects.toThrow('lacks kube-apiserver, ');
});

test('installs once, from conda-forge only', async () => {
  const options = machine(INSTALL_HELM);
  expect(await ensureHelm(options)).toBe(await ensureHelm(options));
  expect(readFileSync(join(options.home, 'calls'), 'utf8')).toMatch(
    /^create [^\n]* --override-channels --channel conda-forge kubernetes-helm=4\n$/,
  );
});

test('installs that race leave one copy', async () => {
  const options = machine(INSTALL_HELM);
  const paths = await Promise.all([1, 2, 3].map(() => ensureHelm(options)));
  expect(paths.every(existsSync)).toBe(true);
  expect(readdirSync(options.cache)).toHaveLength(2); // The link and its target.
});

test('a failed install leaves nothing behind', async () => {
  const options = machine(`${INSTALL_HELM}; echo "disk full" >&2; exit 1`);
  await expect(ensureHelm(options)).rejects.toMatchObject({
    code: 'InstallFailed',
    message: expect.stringContaining('disk full'),
  });
  expect(readdirSync(options.cache)).toEqual([]);
});
