// Runs the user's own `helm`.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { codeOf } from '../../cluster/config/files.js';
import { MANIFEST_LIMITS, tooManyBytes } from '../../manifest/limits.js';
import { Masker } from '../../mask/masker.js';
import { InputError } from '../../model/errors.js';
import { type JsonMap, stringifyJson } from '../../model/json.js';
import type { Address } from '../ownership/address.js';
import type { Run } from '../survey/access.js';
import { type ApiProxy, startApiProxy } from './api-proxy.js';
import { type Chart, settingsOf } from './chart.js';
import { credentialsAmong, type ReadChart } from './given-values.js';

/** The first with `--dry-run=server`. */
const OLDEST = { major: 3, minor: 13 };
/** These would send Helm to another cluster, or have it print the values. */
const OVERRIDES = /^HELM_(KUBE.*|NAMESPACE|DEBUG)$/i;

/** What a render is told besides the user's own flags. */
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

/** Fetches the chart once. All that Helm is given lies in a private folder, which goes afterwards. */
export async function withHelm<T>(
  chart: ReadChart,
  { name, namespace }: Address,
  run: Run,
  use: (helm: Helm) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'rollout-await-'));
  let proxy: ApiProxy | undefined;
  let files = 0;
  async function fileWith(content: string | Uint8Array): Promise<string> {
    const path = join(folder, `${files++}.yaml`);
    await writeFile(path, content, { mode: 0o600 });
    return path;
  }
  try {
    proxy = await startApiProxy(run);
    const server = proxy;
    const valuesMasker = new Masker(run.options);
    const kubeconfig = await fileWith(stringifyJson(kubeconfigFor(server.url, namespace)));
    const ownEnv = Object.fromEntries(Object.entries(process.env).filter(([key]) => !OVERRIDES.test(key)));

    /**
     * With its releases in memory, Helm writes nothing, checks no object against the cluster, and numbers the revision
     * after the last one that it is given. `lookup` and the capabilities still come from the cluster.
     */
    async function helm(args: readonly string[], { revision, baseValues }: RenderInput = {}): Promise<string> {
      const last = {
        name,
        namespace,
        version: (revision ?? 0) - 1,
        info: { status: 'deployed' },
        chart: { metadata: {} },
      };
      const releases = await fileWith(stringifyJson(revision === undefined ? [] : [last]));
      const env = {
        ...ownEnv,
        KUBECONFIG: kubeconfig,
        KUBECACHEDIR: folder,
        HELM_DRIVER: 'memory',
        // Helm splits this at colons, so it must not have a drive's letter.
        HELM_MEMORY_DRIVER_DATA: relative('.', releases),
      };
      const { error, stdout, stderr } = await runProgram(args, env, run.options.signal);
      run.options.signal?.throwIfAborted();
      if (server.failure) throw server.failure;
      if (stderr) valuesMasker.learn(await credentialsAmong(chart, baseValues));
      const said = run.masker.outgoing(valuesMasker.outgoing(stderr.trim()));
      if (error) throw failureOf(error, said, args[0] === 'pull' ? 'fetch' : 'render');
      for (const line of said.split(/\r?\n/)) if (line) run.warn(`helm: ${line}`);
      return stdout;
    }

    const major = majorVersionOf(await helm(['version', '--template={{.Version}}']));
    const path = isLocal(chart) ? chart.ref : await pull(chart, join(folder, 'chart'), helm);
    const valueFiles: string[] = [];
    for (const file of chart.values ?? []) {
      const piped = chart.pipedValues.get(file);
      valueFiles.push(piped ? await fileWith(piped) : file);
    }
    async function operands({ baseValues, baseSettings = [] }: RenderInput): Promise<readonly string[]> {
      const base = baseValues ? [await fileWith(stringifyJson(baseValues))] : [];
      return [
        ...[...base, ...valueFiles].map((file) => `--values=${file}`),
        ...baseSettings.map((text) => `--set=${text}`),
        ...settingsOf(chart).map(([flag, text]) => `${flag}=${text}`),
        ...['--dry-run=server', '--skip-crds', `--namespace=${namespace}`, '--', name, path],
      ];
    }
    return await use({
      proxy: server,
      dryRun: async (input) =>
        helm(
          [input.revision === undefined ? 'install' : 'upgrade', '--output=json', ...(await operands(input))],
          input,
        ),
      showCrds: () => helm(['show', 'crds', '--', path]),
      async templateWithCrds(input) {
        // Without `--validate`, Helm 3 takes the capabilities from its own code.
        const flags = [
          ...(major === 3 ? ['--validate'] : []),
          ...(input.revision === undefined ? [] : ['--is-upgrade']),
        ];
        return helm(['template', '--include-crds', ...flags, ...(await operands(input))], {
          ...input,
          revision: undefined,
        });
      },
    });
  } finally {
    proxy?.close();
    await rm(folder, { recursive: true, force: true });
  }
}

/** As `LocateChart` decides, in helm/helm pkg/action/install.go. */
function isLocal({ ref, repo }: Chart): boolean {
  return !repo && (existsSync(ref) || /^[./]/.test(ref));
}

async function pull(
  { ref, version, repo }: Chart,
  folder: string,
  helm: (args: readonly string[]) => Promise<string>,
): Promise<string> {
  await mkdir(folder);
  const flags = [...(version ? [`--version=${version}`] : []), ...(repo ? [`--repo=${repo}`] : [])];
  await helm(['pull', `--destination=${folder}`, ...flags, '--', ref]);
  const [archive = ''] = await readdir(folder);
  return join(folder, archive);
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
  if (major > OLDEST.major || (major === OLDEST.major && minor >= OLDEST.minor)) return major;
  throw new InputError(
    `--chart needs Helm ${OLDEST.major}.${OLDEST.minor} or later, and the helm on the PATH is "${version.trim().slice(0, 40)}". Upgrade it`,
  );
}

function failureOf(error: Error, said: string, task: 'fetch' | 'render'): InputError {
  const code = codeOf(error);
  if (code === 'ENOENT')
    return new InputError('--chart needs helm on the PATH. Install Helm 3 or 4, or pass rendered manifests with -f');
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return tooManyBytes('the chart', MANIFEST_LIMITS);
  if (code) return new InputError(`helm cannot be run (${code}); check that it is executable`);
  const reason = said
    .replace(/^(.*\n)*?Error: ((INSTALLATION|UPGRADE) FAILED: )?/, '')
    .replace(/\s*Use --debug flag.*/, '')
    .replace(/\s*\n\s*/g, ' ');
  return new InputError(`helm could not ${task} the chart: ${reason || 'it gave no reason'}`);
}

function runProgram(
  args: readonly string[],
  env: NodeJS.ProcessEnv,
  signal: AbortSignal | undefined,
): Promise<{ readonly error: Error | null; readonly stdout: string; readonly stderr: string }> {
  // `helm upgrade` takes SIGTERM for a wish to record a failure, and goes on rendering.
  const options = { env, signal, killSignal: 'SIGKILL', maxBuffer: MANIFEST_LIMITS.bytes, windowsHide: true } as const;
  return new Promise((resolve) => {
    execFile('helm', args, options, (error, stdout, stderr) => resolve({ error, stdout, stderr })).stdin?.end();
  });
}
