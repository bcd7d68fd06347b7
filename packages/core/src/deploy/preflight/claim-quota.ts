// The names are those of kubernetes pkg/quota/v1/evaluator/core/persistent_volume_claims.go.
import { amountText } from '../../model/amounts.js';
import { valueAt } from '../../model/json.js';
import type { Quota } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { count } from '../../model/text.js';
import { claimTemplatesOf } from './requirements.js';
import type { Subject } from './subject.js';

const CHARGE = /^(?:(.+)\.storageclass\.storage\.k8s\.io\/|count\/)?(persistentvolumeclaims|requests\.storage)$/;

/** Whether the quota has room for the claims that a StatefulSet is going to make, beside those that there are. */
export function claimQuotaFault(
  quota: Quota,
  { after, replicas }: Subject,
  claims: readonly KubeObject[],
): PreflightFinding | undefined {
  const names = new Set(claims.map(({ metadata }) => metadata.name));
  const first = Number(valueAt(after, 'spec', 'ordinals', 'start') ?? 0);
  const coming = claimTemplatesOf(after).flatMap((template) =>
    Array.from(
      { length: Math.min(replicas, 10_000) },
      (_, index) => `${template.metadata.name}-${after.metadata.name}-${first + index}`,
    ).flatMap((name) => (names.has(name) ? [] : template)),
  );
  for (const [name, limit] of Object.entries(
    quota.spec?.scopes || quota.spec?.scopeSelector ? {} : (quota.spec?.hard ?? {}),
  )) {
    const [, storageClass, charge] = CHARGE.exec(name) ?? [];
    const cost = (claim: KubeObject): number => {
      if (!charge || (storageClass && valueAt(claim, 'spec', 'storageClassName') !== storageClass)) return 0;
      return charge === 'requests.storage' ? quantityOf(valueAt(claim, 'spec', 'resources', 'requests', 'storage')) : 1;
    };
    const [more = 0, used = 0] = [coming, claims].map((each) => each.reduce((total, claim) => total + cost(claim), 0));
    if (more === 0 || !(used + more > quantityOf(limit))) continue;
    const need = amountText(used + more, charge ?? '');
    return {
      reason: 'QuotaExceeded',
      severity: 'stuck',
      message: `resourcequota/${quota.metadata.name} has no room for its ${count(coming.length, 'claim')}: it sets ${name} to ${limit}, and the namespace would need ${need}`,
      advice: 'Fit the claims to the quota, or raise it',
      at: ['spec', 'volumeClaimTemplates'],
    };
  }
  return undefined;
}
