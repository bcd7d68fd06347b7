// The file and the helpers' protocol are as in docker/cli docs/reference/commandline/login.md.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import spawn from 'cross-spawn';
import { isMap, valueAt } from '../../../model/json.js';

const DOCKER_HUB = 'https://index.docker.io/v1/';

function hostIn(address: string): string {
  return address.replace(/^https?:\/\//, '').split('/')[0] ?? '';
}

/** The user's Docker login for this registry, as the value of an Authorization header. */
export async function dockerLoginFor(registry: string, signal: AbortSignal): Promise<string | undefined> {
  const server = registry === 'docker.io' ? DOCKER_HUB : registry;
  const file = join(process.env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json');
  try {
    const config: unknown = JSON.parse(new TextDecoder().decode(await readFile(file)));
    const entryIn = (section: string): unknown => {
      const entries = valueAt(config, section);
      return isMap(entries)
        ? Object.entries(entries).find(([address]) => hostIn(address) === hostIn(server))?.[1]
        : undefined;
    };
    const helper = entryIn('credHelpers') ?? valueAt(config, 'credsStore');
    const fromHelper =
      typeof helper === 'string' && helper !== ''
        ? await askHelper(helper, server, signal).catch(() => undefined)
        : undefined;
    const entry = entryIn('auths');
    const stored = valueAt(entry, 'auth') || encoded(valueAt(entry, 'username'), valueAt(entry, 'password'));
    const login = fromHelper ?? stored;
    return typeof login === 'string' ? `Basic ${login}` : undefined;
  } catch {
    // With no readable login, the registry is asked as a stranger would ask it.
    return undefined;
  }
}

function encoded(user: unknown, password: unknown): string | undefined {
  return user && password ? Buffer.from(`${user}:${password}`).toString('base64') : undefined;
}

async function askHelper(name: string, server: string, signal: AbortSignal): Promise<string | undefined> {
  const child = spawn(`docker-credential-${name}`, ['get'], { stdio: ['pipe', 'pipe', 'ignore'], signal });
  child.stdin?.on('error', () => undefined).end(server);
  const [output] = await Promise.all([text(child.stdout as Readable), once(child, 'close')]);
  const answer: unknown = JSON.parse(output);
  return encoded(valueAt(answer, 'Username'), valueAt(answer, 'Secret'));
}
