import type { Clock } from '../../../model/clock.js';
import { valueAt } from '../../../model/json.js';
import type { KubeObject } from '../../../model/object.js';
import { isLive } from '../../../model/pod.js';
import { isUp } from '../../../model/uptime.js';
import type { Judgement } from '../../readiness/judge.js';
import type { Verdict } from '../../readiness/verdict.js';
import type { Written } from '../target.js';
import { superseded } from './expectations.js';

/** A pod of the awaited revision is up or, where pods cannot be seen, the status says so. */
export function showsReadyPod(object: KubeObject, { verdict, rollout }: Judgement, clock: Clock): boolean {
  if (!rollout) return verdict.state === 'ready' && valueAt(object, 'spec', 'replicas') !== 0;
  if (!rollout.seesPods) return Boolean(verdict.replicas?.available);
  return rollout.current.some((pod) => isLive(pod) && isUp(pod, clock) && !rollout.heldBack?.includes(pod));
}

/** A workload that is scaled to zero is ready, though no pod has tried the template that we wrote. */
export function withoutUntriedSuccess(verdict: Verdict, object: KubeObject, written: Written | undefined): Verdict {
  if (!written || written.replicas === 0 || valueAt(object, 'spec', 'replicas') !== 0) return verdict;
  if (written.replicas !== undefined) {
    const message = `scaled to zero by someone else before any new pod was ready; the manifest asks for ${written.replicas}`;
    return { ...superseded(object, message), replicas: verdict.replicas };
  }
  const warning = 'it is scaled to zero, so no pod was seen to run this revision';
  return verdict.state === 'ready' ? { ...verdict, warnings: [...(verdict.warnings ?? []), warning] } : verdict;
}
