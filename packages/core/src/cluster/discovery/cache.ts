import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { isMap } from '../../model/json.js';
import type { TaggedBody } from '../api/client.js';
import type { Environment } from '../options.js';

/** Stores discovery responses with their ETags. The server is always asked, so a failure to read or write is ignored. */
export interface DiscoveryCache {
  read(key: string): Promise<TaggedBody | undefined>;
  write(key: string, entry: TaggedBody): Promise<void>;
}

export function diskCache(server: string, env: Environment, cacheDir?: string): DiscoveryCache {
  const root = cacheDir || cacheRoot(env);
  if (!root) return { read: async () => undefined, write: async () => {} };
  const folder = path.join(root, 'kubectl-rollout-await', 'discovery');
  const fileOf = (key: string): string =>
    path.join(folder, `${createHash('sha256').update(`${server}${key}`).digest('hex').slice(0, 32)}.json`);

  return {
    async read(key: string): Promise<TaggedBody | undefined> {
      try {
        const { etag, body } = JSON.parse(await readFile(fileOf(key), 'utf8'));
        const isValid = typeof etag === 'string' && /^[ -~]+$/.test(etag) && isMap(body) && Array.isArray(body.items);
        return isValid ? { etag, body } : undefined;
      } catch {
        return undefined;
      }
    },
    async write(key: string, entry: TaggedBody): Promise<void> {
      // Another run may be reading the file.
      const temporary = path.join(folder, `${randomUUID()}.tmp`);
      try {
        await mkdir(folder, { recursive: true, mode: 0o700 });
        await writeFile(temporary, JSON.stringify(entry));
        await rename(temporary, fileOf(key));
      } catch {
        await rm(temporary, { force: true }).catch(() => {});
      }
    },
  };
}

function cacheRoot({ KUBECACHEDIR, XDG_CACHE_HOME, LOCALAPPDATA, HOME }: Environment): string | undefined {
  if (KUBECACHEDIR || XDG_CACHE_HOME) return KUBECACHEDIR || XDG_CACHE_HOME;
  if (process.platform === 'win32') return LOCALAPPDATA;
  return HOME && path.join(HOME, process.platform === 'darwin' ? 'Library/Caches' : '.cache');
}
