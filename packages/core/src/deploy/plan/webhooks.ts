import { isMap, type Json, valueAt } from '../../model/json.js';
import { templateOf } from '../../model/kinds.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../model/object.js';

/** A webhook that the server could not call, as its refusal names it. */
export interface DeadWebhook {
  /** A conversion webhook has no name. */
  readonly name: string | undefined;
  readonly service: ObjectRef | undefined;
}

/** An object of the set, as it will be and as it is. */
export interface Versions {
  readonly desired: KubeObject;
  readonly live: KubeObject | undefined;
}

export function deadWebhookIn(refusal: string): DeadWebhook | undefined {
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
  { name, service }: DeadWebhook,
  selector: Json | undefined,
  set: readonly Versions[],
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
