import { execFile } from 'node:child_process';
import { accessSync, constants, lstatSync, rmSync, symlinkSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { TestbedError } from './errors.js';

export interface BinaryOptions {
  /** Default: `TESTBED_KUBERNETES`, or else 1.34.3. */
  readonly kubernetes?: string;
  /** Called when a download begins. Default: a line on stderr. */
  readonly onInstall?: (message: string) => void;
  /** Default: `process.env`. */
  readonly env?: NodeJS.ProcessEnv;
}

interface Toolset {
  readonly name: string;
  readonly programs: readonly string[];
  readonly packages: readonly string[];
}

const INSTALLERS = ['micromamba', 'mamba', 'conda'];

/** The folder that holds etcd, the three control plane programs and kubectl. */
export async function ensureControlPlane(options: BinaryOptions = {}): Promise<string> {
  const toolset = controlPlane(options);
  const named = namedFolder(options);
  if (!named) return install(toolset, options);
  const missing = toolset.programs.filter((program) => !isExecutable(join(named, program)));
  if (missing.length === 0) return named;
  throw new TestbedError('BinariesMissing', `TESTBED_BIN names ${named}, which lacks ${missing.join(', ')}.`);
}

/** The path of a kubectl for a cluster that is already running. */
export async function ensureKubectl(options: BinaryOptions = {}): Promise<string> {
  const { PATH = '' } = options.env ?? process.env;
  const found = findProgram('kubectl', [namedFolder(options) ?? '', ...PATH.split(delimiter)]);
  if (found) return found;
  const version = versionOf(options);
  const toolset = { name: `kubectl-${version}`, programs: ['kubectl'], packages: [`kubernetes-client=${version}`] };
  return join(await install(toolset, options), 'kubectl');
}

/** The path of Helm. PATH is not searched, since the Helm there may be any version. `TESTBED_BIN` has Helm 4. */
export async function ensureHelm(options: BinaryOptions = {}, major: 3 | 4 = 4): Promise<string> {
  const toolset = { name: `helm-${major}`, programs: ['helm'], packages: [`kubernetes-helm=${major}`] };
  const named = major === 4 ? findProgram('helm', [namedFolder(options) ?? '']) : undefined;
  return named ?? join(await install(toolset, options), 'helm');
}

/** The path of crane, which serves an image registry and pushes to it. */
export async function ensureCrane(options: BinaryOptions = {}): Promise<string> {
  const toolset = { name: 'crane', programs: ['crane'], packages: ['crane'] };
  return findProgram('crane', [namedFolder(options) ?? '']) ?? join(await install(toolset, options), 'crane');
}

/** The path of OpenTofu, and the folder to give `tofu init -plugin-dir`, which has the Kubernetes provider. */
export async function ensureOpenTofu(options: BinaryOptions = {}): Promise<{ tofu: string; plugins: string }> {
  const toolset = { name: 'opentofu', programs: ['tofu'], packages: ['opentofu', 'terraform-provider-kubernetes'] };
  const bin = await install(toolset, options);
  return { tofu: join(bin, 'tofu'), plugins: join(bin, '..', 'plugins') };
}

function controlPlane(options: BinaryOptions): Toolset {
  const version = versionOf(options);
  return {
    name: `kubernetes-${version}`,
    programs: ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'],
    packages: [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'],
  };
}

function versionOf({ kubernetes, env = process.env }: BinaryOptions): string {
  const version = (kubernetes || env.TESTBED_KUBERNETES || '1.34.3').replace(/^v/, '');
  if (/^\d+\.\d+(\.\d+)?$/.test(version)) return version;
  throw new TestbedError('InstallFailed', `"${version}" is not a Kubernetes version such as 1.34.3.`);
}

function namedFolder({ env = process.env }: BinaryOptions): string | undefined {
  return env.TESTBED_BIN ? resolve(env.TESTBED_BIN) : undefined;
}

async function install({ name, programs, packages }: Toolset, options: BinaryOptions): Promise<string> {
  const { env = process.env, onInstall = console.error } = options;
  const cache = resolve(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kubectl-rollout-await', 'testbed');
  const link = join(cache, name);
  const bin = join(link, 'bin');
  const isComplete = (folder: string): boolean => programs.every((program) => isExecutable(join(folder, program)));
  if (isComplete(bin)) return bin;

  const folders = (env.PATH ?? '').split(delimiter);
  const installer = INSTALLERS.map((program) => findProgram(program, folders)).find(Boolean);
  if (!installer) {
    throw new TestbedError(
      'BinariesMissing',
      `The testbed needs ${programs.join(', ')}. Install micromamba, mamba or conda and it will fetch them, ` +
        'or set TESTBED_BIN to a folder that holds them.',
    );
  }

  onInstall(`Installing ${packages.join(', ')} from conda-forge into ${link} (once).`);
  await mkdir(cache, { recursive: true });
  // A conda environment may not be moved, so a link publishes it: others see all of it or nothing.
  const staging = await mkdtemp(`${link}.`);
  const prefix = join(staging, 'env');
  try {
    const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    await promisify(execFile)(installer, [...args, ...packages], { env, maxBuffer: 64 << 20 });
    if (!isComplete(join(prefix, 'bin'))) throw new Error(`the packages lack one of ${programs.join(', ')}`);
    // Only a broken link is replaced: removing one that is absent now could remove one that another process has just made.
    if (lstatSync(link, { throwIfNoEntry: false }) && !isComplete(bin)) rmSync(link);
    symlinkSync(join(basename(staging), 'env'), link);
  } catch (error) {
    await rm(staging, { recursive: true, force: true });
    if (isComplete(bin)) return bin; // Another process got there first.
    throw new TestbedError(
      'InstallFailed',
      `Could not install ${packages.join(', ')}; TESTBED_BIN can name a folder of binaries instead.\n${error}`,
    );
  }
  return bin;
}

function findProgram(program: string, folders: readonly string[]): string | undefined {
  return folders
    .filter(Boolean)
    .map((folder) => resolve(folder, program))
    .find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
