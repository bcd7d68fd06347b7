import { SERVER_SAYS } from '../../cluster/api/answer.js';
import type { Api, Cluster, Discovery, Resource } from '../../cluster/cluster.js';
import { type Endpoint, endpointOf } from '../../cluster/objects.js';
import { isWrite, withJson } from '../../cluster/with-json.js';
import type { Masker } from '../../mask/masker.js';
import type { KubeObject } from '../../model/object.js';
import type { PreviewOptions } from '../options.js';
import { type Adoption, adoptionFrom } from '../ownership/adoption.js';

/** What all the work on one set shares: the cluster, the options, the masker and the way to warn. */
export interface DeployContext {
  readonly cluster: Cluster;
  readonly options: PreviewOptions;
  /** The plan's adoption settings, which override those in the options. */
  readonly adoption?: Adoption;
  /** Knows the values of the set's Secrets, both in the manifests and in the cluster. */
  readonly masker: Masker;
  readonly warn: (message: string) => void;
}

/** Everything needed to read, dry-run and write one object. */
export interface ObjectAccess {
  readonly api: Api;
  readonly endpoint: Endpoint;
  readonly discovery: Discovery;
  readonly adoption: Adoption;
  /** `--force-conflicts`: take the fields that other managers own. */
  readonly force: boolean;
  readonly signal: AbortSignal | undefined;
}

/** A client for the same cluster that rejects everything but reads and dry runs. */
export function readOnly(cluster: Cluster): Cluster {
  const api = withJson(cluster.api, (request) =>
    isWrite(request) ? Promise.reject(new Error(`a survey tried to write ${request.path}`)) : cluster.api.json(request),
  );
  return { ...cluster, api };
}

/**
 * Access to one object. The masker learns from each answer, which may hold values that a webhook or another writer has
 * added.
 */
export function accessTo(
  resource: Resource,
  { metadata }: KubeObject,
  run: DeployContext,
  onWarning = (text: string): void => run.warn(serverWarningText(text, run.masker)),
): ObjectAccess {
  const { options, adoption = adoptionFrom(options), masker } = run;
  const { api, discovery } = run.cluster;
  const { signal } = options;
  const plain = endpointOf(api, resource, metadata, { signal, onWarning });
  const learn = <Answer extends KubeObject | undefined>(object: Answer): Answer => {
    masker.learn(object);
    return object;
  };
  const endpoint: Endpoint = {
    ...plain,
    get: () => plain.get().then(learn),
    apply: (object, options) => plain.apply(object, options).then(learn),
    patch: (operations, options) => plain.patch(operations, options).then(learn),
  };
  return { api, endpoint, discovery, adoption, force: options.forceConflicts === true, signal };
}

export function serverWarningText(warning: string, masker: Masker): string {
  return `${SERVER_SAYS}${masker.text(warning)}`;
}
