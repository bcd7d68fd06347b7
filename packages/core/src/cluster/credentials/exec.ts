import { accessSync, constants, statSync } from 'node:fs';
import path from 'node:path';
import { isatty } from 'node:tty';
import { InputError } from '../../model/errors.js';
import { type JsonMap, valueAt } from '../../model/json.js';
import { onAbort } from '../abort.js';
import { codeOf } from '../config/files.js';
import type { ExecEntry } from '../config/kubeconfig.js';
import type { ContextSelection } from '../config/select.js';
import type { Environment } from '../options.js';
import type { Route } from '../transport/transport.js';
import { certificateOf } from './certificate.js';
import type { Credential, CredentialOptions } from './credentials.js';
import { bearerAuthorization } from './headers.js';
import type { PluginPolicy } from './kuberc.js';

const V1 = 'client.authentication.k8s.io/v1';
const V1BETA1 = 'client.authentication.k8s.io/v1beta1';

/** Runs a credential plugin. It shares our stderr, and our stdin if that is a terminal, so that it can prompt. */
export async function runPlugin(
  exec: ExecEntry,
  policy: PluginPolicy,
  { cluster, who }: ContextSelection,
  route: Route,
  { env, closed }: CredentialOptions,
): Promise<Credential> {
  const { command, apiVersion } = exec;
  if (!command) throw new InputError(`the credential plugin of ${who} has no command; set exec.command`);
  const name = `the credential plugin "${command}"`;
  if (apiVersion !== V1 && apiVersion !== V1BETA1) {
    throw new InputError(`${name} has no supported apiVersion; set exec.apiVersion to ${V1} or ${V1BETA1}`);
  }
  const interactive = isInteractive(exec, name);
  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo(cluster, route) : undefined };
  const info = JSON.stringify({ kind: 'ExecCredential', apiVersion, spec });
  try {
    const pluginEnv = { ...env, ...exec.env, KUBERNETES_EXEC_INFO: info };
    const program = permittedProgram(command, policy, env);
    const { output, failure } = await run(program, exec.args, pluginEnv, interactive, closed);
    if (failure) throw new InputError(`${name} of ${who} ${failure}; log in again, or run it by hand to see why`);
    return parseOutput(output, apiVersion, name);
  } catch (error) {
    const code = codeOf(error);
    if (!code) throw error;
    if (code !== 'ENOENT') throw new InputError(`${name} cannot be run (${code}); check that it is executable`);
    const hint = exec.installHint?.trim().replace(/\s+/g, ' ');
    throw new InputError(`${name} was not found; ${hint ?? 'install it, or correct exec.command in the kubeconfig'}`);
  }
}

function isInteractive({ apiVersion, interactiveMode }: ExecEntry, name: string): boolean {
  switch (interactiveMode ?? (apiVersion === V1BETA1 ? 'IfAvailable' : undefined)) {
    case 'Never':
      return false;
    case 'IfAvailable':
      return isatty(0);
    case 'Always':
      if (isatty(0)) return true;
      throw new InputError(`${name} has interactiveMode Always, and standard input is not a terminal`);
    default:
      throw new InputError(`${name} needs exec.interactiveMode set to Never, IfAvailable or Always`);
  }
}

function clusterInfo(cluster: ContextSelection['cluster'], { ca }: Route): Record<string, unknown> {
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.insecure || undefined,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster.proxyUrl,
    'disable-compression': cluster.disableCompression || undefined,
    config: cluster.execExtension ?? null,
  };
}

async function run(
  command: string,
  args: readonly string[],
  env: Environment,
  interactive: boolean,
  closed: AbortSignal,
): Promise<{ output: string; failure?: string }> {
  // Node's own spawn cannot run the .cmd files that cloud tools install on Windows.
  const { default: spawn } = await import('cross-spawn');
  closed.throwIfAborted();
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, { env, stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'] });
    const chunks: Buffer[] = [];
    const release = onAbort(closed, (reason) => {
      child.kill();
      child.stdout?.destroy();
      child.unref();
      reject(reason);
    });
    child.stdout?.on('data', (chunk: Buffer) => chunks.push(chunk));
    child.on('error', reject).on('close', (code, signal) => {
      release();
      const failure = signal ? `was ended by ${signal}` : code ? `failed with exit code ${code}` : undefined;
      resolve({ output: Buffer.concat(chunks).toString(), failure });
    });
  });
}

function parseOutput(output: string, apiVersion: string, name: string): Credential {
  let answer: JsonMap;
  try {
    answer = JSON.parse(output.trim());
  } catch {
    throw new InputError(`${name} did not print an ExecCredential in JSON; anything else belongs on its stderr`);
  }
  if ((valueAt(answer, 'apiVersion') ?? apiVersion) !== apiVersion) {
    throw new InputError(`${name} answered in another version than ${apiVersion}; correct exec.apiVersion`);
  }
  const [token, cert, key, expiry] = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp']
    .map((field) => valueAt(answer, 'status', field))
    .map((value) => (typeof value === 'string' ? value : undefined));
  if (!token && !cert) throw new InputError(`${name} gave neither a token nor a client certificate; log in again`);
  const expiresAt = Date.parse(expiry ?? '');
  return {
    authorization: token ? bearerAuthorization(token, name) : undefined,
    certificate: certificateOf(cert, key, name),
    // A new credential that has already expired means that a clock is wrong. Keep it until the server rejects it.
    expiresAt: expiresAt > Date.now() ? expiresAt : undefined,
  };
}

/**
 * The program to run for a plugin's command. It throws if the policy forbids that.
 * Follows checkAllowlistLocked in client-go's plugin/pkg/client/auth/exec/exec.go, and Go's exec.LookPath.
 */
export function permittedProgram(command: string, policy: PluginPolicy, env: Environment): string {
  if (policy.type === 'AllowAll') return command;
  const refusal = (why: string): InputError =>
    new InputError(`the credential plugin "${command}" may not run: ${policy.file} ${why}`);
  if (policy.type === 'DenyAll')
    throw refusal('sets credentialPluginPolicy to DenyAll. Change the policy, or use other credentials.');

  // The file that was checked is the one that is run, so a PATH among the plugin's own variables cannot choose another.
  const program = lookPath(command, env);
  const isProgram = (entry: string): boolean =>
    program !== undefined && path.basename(entry) === path.basename(program) && lookPath(entry, env) === program;
  if (!policy.commands.some((entry) => entry === command || isProgram(entry)))
    throw refusal(`does not list ${program ?? 'it'} in credentialPluginAllowlist. Add it there if you trust it.`);
  if (program) return program;
  if (path.isAbsolute(command)) return command;
  throw Object.assign(new Error(`${command} is not in PATH`), { code: 'ENOENT' });
}

/** Links are not followed, and a program that only a relative entry of PATH finds does not count. */
function lookPath(command: string, env: Environment): string | undefined {
  const extensions =
    process.platform === 'win32' ? (env.PATHEXT || '.com;.exe;.bat;.cmd').toLowerCase().split(';') : [];
  const spellingsOf = (file: string): readonly string[] => [
    ...(extensions.length === 0 || path.extname(file) ? [file] : []),
    ...extensions.map((extension) => file + extension),
  ];
  if (path.basename(command) !== command) return spellingsOf(command).find(isExecutable);
  const folders = env.PATH?.split(path.delimiter) ?? [];
  const found = folders.flatMap((folder) => spellingsOf(path.join(folder, command))).find(isExecutable);
  return found && path.isAbsolute(found) ? found : undefined;
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return !statSync(file).isDirectory();
  } catch {
    return false;
  }
}
