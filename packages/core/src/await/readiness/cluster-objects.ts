import type { V1CronJob, V1Namespace } from '@kubernetes/client-node';
import { conditionOf } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import type { Typed } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { slowFinding } from './missing-status.js';
import { failed, progressing, ready, type Verdict } from './verdict.js';

export function judgeDefinition(crd: KubeObject): Verdict {
  const clash = conditionOf(crd, 'NamesAccepted', 'False');
  if (clash && clash.reason !== 'NotAccepted') {
    const cause = {
      ...slowFinding(crd, 'NamesConflict', clash.message),
      advice: 'Rename it, or remove the CRD that has the name',
    };
    return progressing('NotEstablished', 'its names are not accepted', {
      findings: [{ ...cause, severity: 'stuck', since: clash.time }],
    });
  }
  if (!conditionOf(crd, 'Established', 'True')) return progressing('NotEstablished', 'not established yet');
  const nonStructural = conditionOf(crd, 'NonStructuralSchema', 'True');
  return ready('established', {
    warnings: nonStructural && [`its schema is not structural: ${nonStructural.message}`],
  });
}

export function judgeNamespace({ status }: Typed<V1Namespace>): Verdict {
  return status?.phase === 'Terminating' ? progressing('Terminating', 'it is terminating') : ready('active');
}

export function judgeNode(node: KubeObject): Verdict {
  const condition = conditionOf(node, 'Ready');
  if (condition?.status === 'True') return ready('its kubelet is ready');
  return progressing('NotReady', 'not ready', {
    findings: condition && [slowFinding(node, 'NodeNotReady', condition.message)],
  });
}

export function judgeSigningRequest(request: KubeObject): Verdict {
  if (valueAt(request, 'status', 'certificate')) return ready('issued');
  const refusal = conditionOf(request, 'Denied', 'True') ?? conditionOf(request, 'Failed', 'True');
  if (refusal) return failed(slowFinding(request, 'RequestDenied', `${refusal.type}: ${refusal.message}`));
  return progressing(
    'NotIssued',
    conditionOf(request, 'Approved', 'True') ? 'approved, and not issued yet' : 'not approved yet',
  );
}

/** A CronJob is always ready. A deploy cannot wait for its next run, and its last run was of the previous deploy. */
export function judgeCronJob(cronJob: Typed<V1CronJob>): Verdict {
  const { spec, status } = cronJob;
  const warnings = lastRunHasFailed(cronJob) ? [`its run of ${status?.lastScheduleTime} did not succeed`] : [];
  return ready(spec?.suspend ? 'exists, with its schedule suspended' : `scheduled for "${spec?.schedule}"`, {
    warnings,
  });
}

export function lastRunHasFailed({ status }: Typed<V1CronJob>): boolean {
  const { lastScheduleTime = '', lastSuccessfulTime = '', active = [] } = status ?? {};
  return active.length === 0 && lastSuccessfulTime < lastScheduleTime;
}
