import { createHash } from 'node:crypto';
import { pause } from './time.js';

export interface Image {
  readonly registry: string;
  /** With its registry: `docker.io/library/nginx`. */
  readonly repository: string;
  /** The tag, or the digest if there is one. */
  readonly version: string;
  readonly reference: string;
}

const COMPONENT = '[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*';
const PATH = new RegExp(`^(${COMPONENT}(?:/${COMPONENT})*)(?::(\\w[\\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?$`);
const REGISTRY = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d+)?$/i;
const FLAKY_FOR_MS = 15_000;
const SLOW_SECONDS = 20;

export function parseImage(name: string): Image | { readonly invalid: string } {
  const [first = '', ...others] = name.split('/');
  const hasRegistry = others.length > 0 && (/[.:A-Z]/.test(first) || first === 'localhost');
  const registry = hasRegistry ? first : 'docker.io';
  const given = hasRegistry ? others.join('/') : name;
  const rest = registry === 'docker.io' && !given.includes('/') ? `library/${given}` : given;
  const [untagged = ''] = rest.split(':');
  if (/[A-Z]/.test(untagged)) {
    return { invalid: `invalid reference format: repository name (${untagged}) must be lowercase` };
  }
  const [, path, tag = 'latest', digest] = PATH.exec(rest) ?? [];
  if (!path || !REGISTRY.test(registry)) return { invalid: 'invalid reference format' };
  const repository = `${registry}/${path}`;
  return {
    registry,
    repository,
    version: digest ?? tag,
    reference: digest ? `${repository}@${digest}` : `${repository}:${tag}`,
  };
}

export function imageId({ repository, reference, version }: Image): string {
  const isDigest = version.startsWith('sha256:');
  return isDigest ? reference : `${repository}@sha256:${createHash('sha256').update(reference).digest('hex')}`;
}

/** The node's image store, and a registry in which a word in the tag picks the fault. */
export class Images {
  private readonly present = new Set<string>();
  private readonly firstAsked = new Map<string, number>();

  has(image: Image): boolean {
    return this.present.has(image.reference);
  }

  /** Resolves to containerd's error message, if the pull fails. */
  async pull({ registry, reference, version }: Image, signal: AbortSignal): Promise<string | undefined> {
    const since = this.firstAsked.get(reference) ?? Date.now();
    this.firstAsked.set(reference, since);
    const failed = `failed to pull and unpack image "${reference}": failed to resolve reference "${reference}"`;
    const refused = `${failed}: pulling from host ${registry} failed with status code [manifests ${version}]`;
    if (version.includes('missing')) return `rpc error: code = NotFound desc = ${failed}: ${reference}: not found`;
    if (version.includes('private')) return `${refused}: 401 Unauthorized`;
    if (version.includes('flaky') && Date.now() - since < FLAKY_FOR_MS) return `${refused}: 503 Service Unavailable`;
    if (version.includes('slow') && !(await pause(SLOW_SECONDS, signal))) return `${failed}: context canceled`;
    this.present.add(reference);
    return undefined;
  }
}
