// Runs the user's own `helm`.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative, resolve, sep } from 'node:path';
import { codeOf } from '../../cluster/config/files.js';
import { MANIFEST_LIMITS, tooManyBytes } from '../../manifest/limits.js';
import { Masker } from '../../mask/masker.js';
import { InputError } from '../../model/errors.js';
import { type JsonMap, stringifyJson } from '../../model/json.js';
import type { Place } from '../../model/object.js';
import type { ReleaseAddress } from '../ownership/address.js';
import type { DeployContext } from '../survey/access.js';
import { type ApiProxy, startApiProxy } from './api-proxy.js';
import { type Chart, setFilePairsIn, setFlagsOf } from './chart.js';
import { credentialsAmong, parseValuesFiles, type ReadChart, shownNameOf } from './given-values.js';

/** The first version of Helm that has `--dry-run=server`. */
const MIN_VERSION = { major: 3, minor: 13 };
/** Helm does not get these variables, which would send it to another cluster, or have it print the values. */
const DROPPED_VARIABLES = /^HELM_(KUBE.*|NAMESPACE|DEBUG|DRIVER)$/i;

/** What a render gets besides the user's own flags. */
export interface RenderInput {
  /** `.Release.Revision` of an upgrade. Without it, the render is an install. */
  readonly revision?: number | undefined;
  /** The user's values are merged over these. */
  readonly baseValues?: JsonMap | undefined;
  /** `--set` texts that go before the user's own. */
  readonly baseSettings?: readonly string[] | undefined;
}

export interface Helm {
  readonly proxy: ApiProxy;
  /** The release as JSON, as `helm install` or `helm upgrade` would make it. */
  dryRun(input: RenderInput): Promise<string>;
  /** The files in `crds/`, of disabled subcharts too. */
  showCrds(): Promise<string>;
  /** The whole render as YAML, with the `crds/` of the enabled charts. */
  templateWithCrds(input: RenderInput): Promise<string>;
}

/** Fetches the chart once. The files that Helm is given are in a private folder, which is deleted afterwards. */
export async function withHelm<T>(
  chart: ReadChart,
  address: ReleaseAddress,
  run: DeployContext,
  use: (helm: Helm) => Promise<T>,
): Promise<T> {
  const major = majorVersionOf((await runHelm(['version', '--template={{.Version}}'], {}, run)).stdout);
  const folder = await mkdtemp(join(tmpdir(), 'rollout-await-'));
  let proxy: ApiProxy | undefined;
  try {
    const path = isLocal(chart) ? chart.ref : await pull(chart, folder, run);
    proxy = await startApiProxy(run);
    return await use(helmFor({ ...chart, ref: path }, address, { major, folder, proxy }, run));
  } finally {
    proxy?.close();
    await rm(folder, { recursive: true, force: true });
  }
}

function helmFor(
  chart: ReadChart,
  address: ReleaseAddress,
  { major, folder, proxy }: { readonly major: number; readonly folder: string; readonly proxy: ApiProxy },
  run: DeployContext,
): Helm {
  let fileCount = 0;
  async function writeTempFile(content: string | Uint8Array): Promise<string> {
    const path = join(folder, `${fileCount++}.yaml`);
    await writeFile(path, content, { mode: 0o600 });
    return path;
  }

  // Helm may run several times, so it gets a copy of each pipe's content.
  const namesOfCopies = new Map<string, string>();
  async function pathForHelm(file: string): Promise<string> {
    const content = chart.piped.get(file);
    if (!content) return file;
    // In `--set-file`, a backslash escapes what follows it.
    const copy = (await writeTempFile(content)).replaceAll(sep, '/');
    namesOfCopies.set(copy, shownNameOf(file));
    return copy;
  }

  /**
   * With its releases in memory, Helm writes nothing, checks no object against the cluster, and numbers the revision
   * after the last one that it is given. `lookup` and the capabilities still come from the cluster.
   */
  async function environmentFor(revision: number | undefined): Promise<NodeJS.ProcessEnv> {
    const last = revision && {
      ...address,
      version: revision - 1,
      info: { status: 'deployed' },
      chart: { metadata: {} },
    };
    const releases = await writeTempFile(stringifyJson(last ? [last] : []));
    return {
      KUBECONFIG: await writeTempFile(stringifyJson(kubeconfigFor(proxy.url, address.namespace))),
      KUBECACHEDIR: folder,
      HELM_DRIVER: 'memory',
      // Helm splits this at colons, so it must not have a drive's letter.
      HELM_MEMORY_DRIVER_DATA: process.platform === 'win32' ? relative('.', releases) : resolve(releases),
    };
  }

  async function render(command: readonly string[], input: RenderInput): Promise<string> {
    const { revision, baseValues, baseSettings = [] } = input;
    const valueFiles = [
      ...(baseValues ? [await writeTempFile(stringifyJson(baseValues))] : []),
      ...(await Promise.all((chart.values ?? []).map(pathForHelm))),
    ];
    const setFile = await Promise.all(
      (chart.setFile ?? [])
        .flatMap(setFilePairsIn)
        .map(async ([key, file]) => (file ? `${key}=${await pathForHelm(file)}` : key)),
    );
    const args = [
      ...command,
      ...valueFiles.map((file) => `--values="${file.replaceAll('"', '""')}"`),
      ...baseSettings.map((text) => `--set=${text}`),
      ...setFlagsOf({ ...chart, setFile }).map(([flag, text]) => `${flag}=${text}`),
      ...['--dry-run=server', '--skip-crds', `--namespace=${address.namespace}`, '--', address.name, chart.ref],
    ];
    const { stdout, stderr, hasFailed } = await runHelm(args, await environmentFor(revision), run);
    if (proxy.failure) throw proxy.failure;
    if (!stderr && !hasFailed) return stdout;
    const { documents, syntaxErrors } = await parseValuesFiles(chart);
    const masker = new Masker(run.options);
    masker.learn(await credentialsAmong(chart, [baseValues, ...documents]));
    let messages = masker.outgoing(run.masker.outgoing(stderr));
    for (const [copy, name] of namesOfCopies) messages = messages.replaceAll(copy, () => name);
    if (hasFailed) throw helmError('render', messages, syntaxErrors);
    for (const line of messages.split(/\r?\n/)) if (line) run.warn(`helm: ${line}`);
    return stdout;
  }

  return {
    proxy,
    dryRun: (input) => render([input.revision === undefined ? 'install' : 'upgrade', '--output=json'], input),
    async showCrds() {
      const { stdout, stderr, hasFailed } = await runHelm(['show', 'crds', '--', chart.ref], {}, run);
      if (hasFailed) throw helmError('read', run.masker.outgoing(stderr));
      return stdout;
    },
    templateWithCrds({ revision, ...input }) {
      // Without `--validate`, Helm 3 takes the capabilities from its own code.
      const flags = [...(major === 3 ? ['--validate'] : []), ...(revision === undefined ? [] : ['--is-upgrade'])];
      return render(['template', '--include-crds', ...flags], input);
    },
  };
}

/** This follows `LocateChart` in helm/helm pkg/action/install.go. */
function isLocal({ ref, repo }: Chart): boolean {
  return !repo && (existsSync(ref) || /^[./]/.test(ref));
}

async function pull({ ref, version, repo }: Chart, emptyFolder: string, run: DeployContext): Promise<string> {
  const flags = [...(version ? [`--version=${version}`] : []), ...(repo ? [`--repo=${repo}`] : [])];
  const { stderr, hasFailed } = await runHelm(['pull', `--destination=${emptyFolder}`, ...flags, '--', ref], {}, run);
  if (hasFailed) throw helmError('fetch', run.masker.outgoing(stderr));
  const [archive = ''] = await readdir(emptyFolder);
  return join(emptyFolder, archive);
}

function kubeconfigFor(server: string, namespace: string): object {
  const name = 'rollout-await';
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: { server } }],
    contexts: [{ name, context: { cluster: name, namespace } }],
  };
}

function majorVersionOf(version: string): number {
  const [, major = 0, minor = 0] = /^v?(\d+)\.(\d+)/.exec(version)?.map(Number) ?? [];
  if (major > MIN_VERSION.major || (major === MIN_VERSION.major && minor >= MIN_VERSION.minor)) return major;
  throw new InputError(
    `--chart needs Helm ${MIN_VERSION.major}.${MIN_VERSION.minor} or later, and the helm on the PATH is "${version.trim().slice(0, 40)}". Upgrade it`,
  );
}

interface HelmOutput {
  readonly stdout: string;
  readonly stderr: string;
  readonly hasFailed: boolean;
}

function runHelm(
  args: readonly string[],
  variables: NodeJS.ProcessEnv,
  { options: { signal }, warn }: DeployContext,
): Promise<HelmOutput> {
  const inherited = Object.entries(process.env).filter(([name]) => !DROPPED_VARIABLES.test(name));
  const env = { ...Object.fromEntries(inherited), ...variables };
  // `helm upgrade` catches SIGTERM, and goes on rendering.
  const options = { env, signal, killSignal: 'SIGKILL', maxBuffer: MANIFEST_LIMITS.bytes, windowsHide: true } as const;
  return new Promise((resolve, reject) => {
    execFile('helm', args, options, (error, stdout, stderr) => {
      const code = codeOf(error);
      if (signal?.aborted) {
        warn(`helm ${args[0] === 'pull' ? 'had not fetched' : 'had not rendered'} the chart when the run ended`);
        reject(signal.reason);
      } else if (code) reject(startErrorOf(code));
      else resolve({ stdout, stderr, hasFailed: error !== null });
    }).stdin?.end();
  });
}

function startErrorOf(code: string): InputError {
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return tooManyBytes('the chart', MANIFEST_LIMITS);
  return new InputError(
    code === 'ENOENT'
      ? '--chart needs helm on the PATH. Install Helm 3 or 4, or pass rendered manifests with -f'
      : `helm cannot be run (${code}); check that it is executable`,
  );
}

/**
 * The errors of go-yaml's parser are fixed texts after a line number (`fail` in decode.go). Its other errors quote the
 * input, and what they quote is often part of a password that needed quotes, which no masker could know.
 */
const QUOTING_YAML_ERROR = /(cannot unmarshal yaml document: )?error converting YAML to JSON: (?!yaml: line \d+: ).*/s;
const INVALID_YAML = 'a value is not valid YAML; put quotes around one that starts with a sign, such as *, &, ! or {';

/**
 * Helm's error on one line. `syntaxErrors` are the places of errors in the values files, since Helm may give no line.
 */
function helmError(task: 'fetch' | 'read' | 'render', stderr: string, syntaxErrors: readonly Place[] = []): InputError {
  const reason = stderr
    .slice(Math.max(0, stderr.search(/^Error: /m)))
    .replace(/^Error: ((INSTALLATION|UPGRADE) FAILED: )?/, '')
    .replace(/\s*Use --debug flag.*/, '')
    .replace(/\s*\n\s*/g, ' ')
    .trim();
  const place = syntaxErrors.find(({ file }) => reason.startsWith(`failed to parse ${file}: `));
  if (place && QUOTING_YAML_ERROR.test(reason)) return new InputError(INVALID_YAML, place);
  const shown = reason.replace(QUOTING_YAML_ERROR, INVALID_YAML);
  return new InputError(`helm could not ${task} the chart: ${shown || 'it gave no reason'}`);
}
