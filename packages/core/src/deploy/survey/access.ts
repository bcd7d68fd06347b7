import { SERVER_SAYS } from '../../cluster/api/answer.js';
import type { Api, Cluster, Discovery, Resource } from '../../cluster/cluster.js';
import { type Endpoint, endpointOf } from '../../cluster/objects.js';
import { isWrite, withJson } from '../../cluster/with-json.js';
import type { Masker } from '../../mask/masker.js';
import type { KubeObject } from '../../model/object.js';
import type { PreviewOptions } from '../options.js';
import { type Adoption, adoptionFrom } from '../ownership/to-server.js';

/** What all the work on one set shares. */
export interface Run {
  readonly cluster: Cluster;
  readonly options: PreviewOptions;
  /** The plan's, where it has more to say than the options. */
  readonly adoption?: Adoption;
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

/** The same cluster, on which only reads and dry runs can be made. */
export function readOnly(cluster: Cluster): Cluster {
  const api = withJson(cluster.api, (request) =>
    isWrite(request) ? Promise.reject(new Error(`a survey tried to write ${request.path}`)) : cluster.api.json(request),
  );
  return { ...cluster, api };
}

/** The masker is shown each answer, which also holds what a webhook added or someone else wrote meanwhile. */
export function accessTo(
  resource: Resource,
  { metadata }: KubeObject,
  run: Run,
  onWarning = (text: string): void => run.warn(serverSays(text, run.masker)),
): ObjectAccess {
  const { options, adoption = adoptionFrom(options), masker } = run;
  const { api, discovery } = run.cluster;
  const { signal } = options;
  const plain = endpointOf(api, resource, metadata, { signal, onWarning });
  const learnt = <Answer extends KubeObject | undefined>(object: Answer): Answer => {
    masker.learn(object);
    return object;
  };
  const endpoint: Endpoint = {
    ...plain,
    get: () => plain.get().then(learnt),
    apply: (object, options) => plain.apply(object, options).then(learnt),
    patch: (operations, options) => plain.patch(operations, options).then(learnt),
  };
  return { api, endpoint, discovery, adoption, force: options.forceConflicts === true, signal };
}

export function serverSays(warning: string, masker: Masker): string {
  return `${SERVER_SAYS}${masker.text(warning)}`;
}
