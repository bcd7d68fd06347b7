import { pathOf } from '../../cluster/paths.js';
import { ApiError } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../model/object.js';
import { type DeadWebhook, deadWebhookIn, webhookBackendsOf } from '../plan/webhooks.js';
import type { Run } from './access.js';
import type { CheckedObject } from './check.js';

/**
 * Returns the keys of the set's objects that may start or fix the webhook behind a refusal. The list is empty if the
 * set does not deploy that webhook.
 */
export type WebhookBackendFinder = (refusal: unknown) => Promise<readonly string[]>;

const SERVICES = { apiVersion: 'v1', plural: 'services', namespaced: true };

export function webhookBackendFinderFor(
  objects: readonly CheckedObject[],
  { cluster, options }: Run,
): WebhookBackendFinder {
  const checks = objects.map(({ check }) => check);
  const found = new Map<string, Promise<readonly string[]>>();

  async function serviceAt(ref: ObjectRef): Promise<KubeObject | undefined> {
    const own = checks.find(({ desired }) => keyOf(refOf(desired)) === keyOf(ref));
    const request = { path: pathOf(SERVICES, ref.namespace, ref.name), signal: options.signal };
    // If the Service cannot be read, the original refusal is the best thing to report, so this error is ignored.
    return own?.desired ?? cluster.api.json<KubeObject>(request).catch(() => undefined);
  }

  async function find(webhook: DeadWebhook): Promise<readonly string[]> {
    const service = webhook.service && (await serviceAt(webhook.service));
    return webhookBackendsOf(webhook, valueAt(service, 'spec', 'selector'), checks);
  }

  return async (refusal) => {
    const webhook = refusal instanceof ApiError && deadWebhookIn(refusal.message);
    if (!webhook) return [];
    const id = JSON.stringify(webhook);
    const webhookBackends = found.get(id) ?? find(webhook);
    found.set(id, webhookBackends);
    return webhookBackends;
  };
}
