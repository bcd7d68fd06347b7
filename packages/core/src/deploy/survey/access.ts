import type { Api, Cluster, Discovery } from '../../cluster/cluster.js';
import { type Endpoint, endpointOf } from '../../cluster/objects.js';
import type { Masker } from '../../mask/masker.js';
import { adoptionFrom, type PreviewOptions } from '../options.js';
import type { Adoption } from '../ownership/to-server.js';
import type { Item } from './items.js';
import { withLearning } from './masking.js';

/** What all the work on one set shares. */
export interface Run {
  readonly cluster: Cluster;
  readonly options: PreviewOptions;
  /** Knows the set's Secrets, as written and as live. */
  readonly masker: Masker;
  readonly warn: (message: string) => void;
}

/** What it takes to read, dry-run and write one object. */
export interface ObjectAccess {
  readonly api: Api;
  readonly endpoint: Endpoint;
  readonly discovery: Discovery;
  readonly adoption: Adoption;
  /** Take the fields that other managers own. */
  readonly force: boolean;
  readonly signal: AbortSignal | undefined;
}

export function accessTo(
  { resource, desired }: Pick<Item, 'resource' | 'desired'>,
  { cluster, options, masker, warn }: Run,
  onWarning = (text: string): void => warn(serverSays(text, masker)),
): ObjectAccess {
  const { api, discovery } = cluster;
  const { signal } = options;
  const endpoint = withLearning(endpointOf(api, resource, desired.metadata, { signal, onWarning }), masker);
  return { api, endpoint, discovery, adoption: adoptionFrom(options), force: options.forceConflicts === true, signal };
}

export function serverSays(warning: string, masker: Masker): string {
  return `the server says: ${masker.text(warning)}`;
}
