import { pathOf } from '../../cluster/paths.js';
import { ApiError } from '../../model/errors.js';
import { isMap, type Json, valueAt } from '../../model/json.js';
import { templateOf } from '../../model/kinds.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../model/object.js';
import type { DeployContext } from './access.js';
import type { CheckedObject } from './check.js';

/**
 * Returns the keys of the set's objects that may start or fix the webhook behind a refusal. The list is empty if the
 * set does not deploy that webhook.
 */
export type WebhookBackendFinder = (refusal: unknown) => Promise<readonly string[]>;

const SERVICES = { apiVersion: 'v1', plural: 'services', namespaced: true };

export function webhookBackendFinderFor(
  objects: readonly CheckedObject[],
  { cluster, options }: DeployContext,
): WebhookBackendFinder {
  const checks = objects.map(({ check }) => check);
  const found = new Map<string, Promise<readonly string[]>>();

  async function serviceAt(ref: ObjectRef): Promise<KubeObject | undefined> {
    const own = checks.find(({ desired }) => keyOf(refOf(desired)) === keyOf(ref));
    const request = { path: pathOf(SERVICES, ref.namespace, ref.name), signal: options.signal };
    // If the Service cannot be read, the original refusal is the best thing to report, so this error is ignored.
    return own?.desired ?? cluster.api.json<KubeObject>(request).catch(() => undefined);
  }

  async function find(webhook: UnreachableWebhook): Promise<readonly string[]> {
    const service = webhook.service && (await serviceAt(webhook.service));
    return webhookBackendsOf(webhook, valueAt(service, 'spec', 'selector'), checks);
  }

  return async (refusal) => {
    const webhook = refusal instanceof ApiError && unreachableWebhookIn(refusal.message);
    if (!webhook) return [];
    const id = JSON.stringify(webhook);
    const webhookBackends = found.get(id) ?? find(webhook);
    found.set(id, webhookBackends);
    return webhookBackends;
  };
}

/** A webhook that the server could not call, as its refusal names it. */
interface UnreachableWebhook {
  /** A conversion webhook has no name. */
  readonly name: string | undefined;
  readonly service: ObjectRef | undefined;
}

/** An object of the set, as it will be and as it is. */
interface DesiredAndLive {
  readonly desired: KubeObject;
  readonly live: KubeObject | undefined;
}

export function unreachableWebhookIn(refusal: string): UnreachableWebhook | undefined {
  if (!/failed calling webhook|conversion webhook for .* failed/.test(refusal)) return undefined;
  const [, name, namespace] = /\/\/([a-z0-9-]+)\.([a-z0-9-]+)\.svc/.exec(refusal) ?? [];
  return {
    name: /failed calling webhook "([^"]*)"/.exec(refusal)?.[1],
    service: name && namespace ? { apiVersion: 'v1', kind: 'Service', namespace, name } : undefined,
  };
}

/**
 * The keys of the set's objects that may start or fix the webhook: its configuration, its Service, and the workloads
 * that the Service selects.
 */
export function webhookBackendsOf(
  { name, service }: UnreachableWebhook,
  selector: Json | undefined,
  set: readonly DesiredAndLive[],
): readonly string[] {
  const configures = (object: KubeObject | undefined): boolean =>
    name !== undefined &&
    object?.kind.endsWith('WebhookConfiguration') === true &&
    Array.isArray(object.webhooks) &&
    object.webhooks.some((webhook) => valueAt(webhook, 'name') === name);
  const wanted = isMap(selector) ? Object.entries(selector) : [];
  const serves = (object: KubeObject): boolean =>
    object.metadata.namespace === service?.namespace &&
    wanted.length > 0 &&
    wanted.every(([label, value]) => valueAt(templateOf(object), 'metadata', 'labels', label) === value);
  return set.flatMap(({ desired, live }) => {
    const key = keyOf(refOf(desired));
    const isBackend = configures(desired) || configures(live) || serves(desired) || (service && key === keyOf(service));
    return isBackend ? key : [];
  });
}
