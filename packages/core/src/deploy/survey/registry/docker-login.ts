// Finds the user's Docker login. The config file and the credential helpers' protocol are described in docker/cli
// docs/reference/commandline/login.md.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import spawn from 'cross-spawn';
import { isMap, valueAt } from '../../../model/json.js';

const DOCKER_HUB = 'https://index.docker.io/v1/';
/**
 * A helper gives this user name when its secret is an identity token and not a password (docker/cli `native_store.go`).
 */
const TOKEN_USER = '<token>';

function hostIn(address: string): string {
  return address.replace(/^https?:\/\//, '').split('/')[0] ?? '';
}

/** The user's Docker login for this registry, as the value of an Authorization header. */
export async function dockerLoginFor(registry: string, signal: AbortSignal): Promise<string | undefined> {
  const server = registry === 'docker.io' ? DOCKER_HUB : registry;
  // As in docker/cli cli/config/configfile/file.go, the variable comes before the helpers and the file.
  const login = storedLogin(parsed(process.env.DOCKER_AUTH_CONFIG), server) ?? (await configuredLogin(server, signal));
  return login && `Basic ${login}`;
}

async function configuredLogin(server: string, signal: AbortSignal): Promise<string | undefined> {
  const file = join(process.env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json');
  const config = parsed(new TextDecoder().decode(await readFile(file).catch(() => undefined)));
  const helper = entryFor(server, valueAt(config, 'credHelpers')) ?? valueAt(config, 'credsStore');
  const fromHelper =
    typeof helper === 'string' && helper !== ''
      ? await askHelper(helper, server, signal).catch(() => undefined)
      : undefined;
  return fromHelper ?? storedLogin(config, server);
}

/** Invalid JSON counts as no login, and the registry is then asked anonymously. */
function parsed(json = ''): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

function entryFor(server: string, entries: unknown): unknown {
  if (!isMap(entries)) return undefined;
  return Object.entries(entries).find(([address]) => hostIn(address) === hostIn(server))?.[1];
}

function storedLogin(config: unknown, server: string): string | undefined {
  const entry = entryFor(server, valueAt(config, 'auths'));
  const login = valueAt(entry, 'auth') || encoded(valueAt(entry, 'username'), valueAt(entry, 'password'));
  // Beside an identity token, `auth` may hold a user's name and no password.
  return typeof login === 'string' && /:./s.test(Buffer.from(login, 'base64').toString()) ? login : undefined;
}

function encoded(user: unknown, password: unknown): string | undefined {
  return user && password ? Buffer.from(`${user}:${password}`).toString('base64') : undefined;
}

async function askHelper(name: string, server: string, signal: AbortSignal): Promise<string | undefined> {
  const child = spawn(`docker-credential-${name}`, ['get'], { stdio: ['pipe', 'pipe', 'ignore'], signal });
  child.stdin?.on('error', () => undefined).end(server);
  const [output] = await Promise.all([text(child.stdout as Readable), once(child, 'close')]);
  const answer: unknown = JSON.parse(output);
  const user = valueAt(answer, 'Username');
  return user === TOKEN_USER ? undefined : encoded(user, valueAt(answer, 'Secret'));
}
