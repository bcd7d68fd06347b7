import type { V1Lease } from '@kubernetes/client-node';
import { describeHint } from '../../model/hint.js';
import { CLAIM, type Kind, NODE, type Typed, templateOf } from '../../model/kinds.js';
import { errorLinesOf } from '../../model/log-excerpt.js';
import { logLevelOf } from '../../model/log-lines.js';
import { labelOf, type ObjectRef, refOf } from '../../model/object.js';
import { claimNamesOf, isLive } from '../../model/pod.js';
import type { Pod } from '../../model/slim-pod.js';
import { stopOldPodsAdvice } from './deadlock.js';
import type { CauseLink, PodContext, PodFinding } from './pod-finding.js';

const LEASE: Kind<Typed<V1Lease>> = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
const ELECTION = /\blease\b|\bleader(ship)?\b(?!-)|leader.?election/i;
const NOT_ELECTED =
  /attempting|trying|waiting|acquiring|held by|not (the )?leader|new leader|standby|follower|(fail\w*|unable|cannot|could not) (to )?(acquire|become)/i;
const LOCKED =
  /\block(ed|ing|file)?\b.*\b(held|another|already|exists|unavailable|time(d )?out|fail)|\b(held|another|already|cannot|can't|could not|couldn't|unable|fail\w*|waiting|is)\b.*\block(ed|file)?\b|another (instance|process|server)/i;

/** Explains a new pod that cannot get ready because an old pod holds a leader election Lease or a file lock. */
export function heldByOldPodLink(
  { logs = [], message, isCrash }: PodFinding,
  context: PodContext,
): CauseLink | undefined {
  const { pod, rollout, evidence } = context;
  const old = rollout.old.filter(isLive);
  const remedy = old.length > 0 ? stopOldPodsAdvice(rollout.workload) : undefined;
  // A 404 means that the probe's path is wrong, whichever pod is the leader.
  if (!remedy || message.includes('statuscode: 404')) return undefined;
  // The advice is conditional: if the new pods have another fault too, stopping the old ones causes an outage.
  const advice = `If that is all that it waits for: ${remedy.replace(/^L/, 'l')}`;
  const decisive = errorLinesOf(logs);
  const link = (holder: Pod, what: string, via: ObjectRef): CauseLink => ({
    message: `the old pod ${holder.metadata.name} ${what}.\nThe rollout stops no old pod until a new one is available`,
    advice,
    hint: describeHint(holder),
    path: [via, refOf(holder)],
  });
  const { namespace } = pod.metadata;
  // A program that waits for a Lease keeps logging other lines, but no errors.
  const isQuiet = !isCrash && logs.every((line) => logLevelOf(line) === 'none' || ELECTION.test(line));
  const mayElect = NOT_ELECTED.test((isQuiet ? logs : decisive).findLast((line) => ELECTION.test(line)) ?? '');
  for (const lease of (mayElect && evidence.select(LEASE, namespace, '')) || []) {
    // A holderIdentity is the pod's name, often with a suffix that changes at each start.
    const words = lease.spec?.holderIdentity?.split(/[^a-z0-9-]/) ?? [];
    const holder = old.find(({ metadata }) => words.some((word) => `${word}-`.startsWith(`${metadata.name}-`)));
    if (holder)
      return link(holder, `holds ${labelOf(refOf(lease))}, and this one may not be ready without it`, refOf(lease));
  }
  if (!decisive.some((line) => LOCKED.test(line))) return undefined;
  for (const name of claimNamesOf(pod)) {
    const holder = old.find((other) => claimNamesOf(other).includes(name));
    if (holder)
      return link(holder, `uses the claim "${name}" too, and may hold that lock`, { ...CLAIM, namespace, name });
  }
  const hostPath = templateOf(rollout.workload)?.spec?.volumes?.find((volume) => volume.hostPath);
  const neighbour = old.find(({ spec }) => spec?.nodeName === pod.spec?.nodeName);
  if (!hostPath || !neighbour) return undefined;
  return link(neighbour, `shares the node's folder of volume "${hostPath.name}", and may hold that lock`, {
    ...NODE,
    name: pod.spec?.nodeName ?? '',
  });
}
