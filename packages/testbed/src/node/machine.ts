import { posix } from 'node:path';

export type Volume = Map<string, string>;

const IMAGE_FILES = ['/tmp', '/www', '/www/index.html', '/www/healthz', '/www/readyz'];

/** The inside of one run of a container: its files, and the ports on which it serves them. */
export class Machine {
  /** Port to document root. */
  readonly served = new Map<number, string>();
  private readonly root: Volume = new Map(IMAGE_FILES.map((path) => [path, 'ok\n']));

  /** Volumes, by mount path, belong to the pod and so outlive the run. */
  constructor(private readonly mounts: ReadonlyMap<string, Volume> = new Map()) {}

  read(path: string): string | undefined {
    const [volume, name] = this.locate(path);
    return name === '' ? '' : volume.get(name);
  }

  write(path: string, content: string): void {
    const [volume, name] = this.locate(path);
    volume.set(name, content);
  }

  remove(path: string): boolean {
    const [volume, name] = this.locate(path);
    return volume.delete(name);
  }

  /** The HTTP status of a request, or `undefined` if nothing listens. */
  request(port: number, url: string): number | undefined {
    const root = this.served.get(port);
    if (root === undefined) return undefined;
    const [path = ''] = url.split('?');
    return this.read(posix.join(root, path === '/' ? 'index.html' : path)) === undefined ? 404 : 200;
  }

  private locate(path: string): [Volume, string] {
    const absolute = posix.resolve('/', path);
    for (const [mount, volume] of this.mounts) {
      if (`${absolute}/`.startsWith(`${mount}/`)) return [volume, absolute.slice(mount.length)];
    }
    return [this.root, absolute];
  }
}
