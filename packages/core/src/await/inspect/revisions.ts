import { Clock } from '../../model/clock.js';
import {
  type ControllerRevision,
  containersOf,
  DAEMON_SET,
  type DaemonSet,
  DEPLOYMENT,
  type Deployment,
  isKind,
  JOB,
  POD,
  type Pod,
  type PodTemplate,
  STATEFUL_SET,
  type StatefulSet,
  templateOf,
  timeOf,
} from '../../model/kinds.js';
import { readMembership } from '../../model/membership.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, keyOf } from '../../model/object.js';
import { selectorText } from '../../model/selector.js';
import { releaseRevisionsOf, releaseRevisionThatCreated } from '../diagnosis/release-revisions.js';
import { revisionPairOf } from '../diagnosis/revision-pair.js';
import { gitOpsStateOf, isGitOpsKind, memberRefsOf } from '../links/gitops.js';
import { deploymentRollout, revisionOf, withoutHash } from '../readiness/deployment.js';
import { historyOf, revisionHashOf, templateIn } from '../readiness/history.js';
import { judgeKind } from '../readiness/judge.js';
import { ownedRollouts } from '../readiness/owned.js';
import type { Evidence } from '../snapshot/evidence.js';
import { type Identity, toIdentity } from './identity.js';
import { type PodSummary, summarisePods } from './pod-summary.js';

export interface Revision {
  readonly id: string;
  /** Unknown until the workload's history has been read. A member of a release has the release's number. */
  readonly number: number | undefined;
  /** For a member of a release: the controller's hash of the template. It is shown if there is no number. */
  readonly hash?: string;
  /** Whether this is the revision that the workload's spec asks for. */
  readonly isNew: boolean;
  readonly images: readonly string[];
  readonly createdAt: number;
  readonly pods: readonly PodSummary[];
  readonly template: PodTemplate | undefined;
  /** The ReplicaSet, which has events of its own. */
  readonly identity?: Identity;
}

export interface RevisionsAndPods {
  /** The new revision, and then the others, newest first. Empty for a kind that has no revisions. */
  readonly revisions: readonly Revision[];
  /** All pods, with those of the new revision first. */
  readonly pods: readonly PodSummary[];
}

/** An object's revisions and pods. */
export function revisionsAndPodsOf(object: KubeObject, evidence: Evidence, now: number): RevisionsAndPods {
  const revisions = isKind(object, DEPLOYMENT)
    ? replicaSetRevisions(object, evidence)
    : isKind(object, STATEFUL_SET) || isKind(object, DAEMON_SET)
      ? controllerRevisions(object, evidence)
      : undefined;
  if (!revisions) return { revisions: [], pods: summarisePods(podsBelow(object, evidence, now)) };
  const ordered = revisions.toSorted((a, b) => Number(b.isNew) - Number(a.isNew) || (b.number ?? 0) - (a.number ?? 0));
  return { revisions: ordered, pods: ordered.flatMap(({ pods }) => pods) };
}

/** For a member of a release, replaces the controller's revision numbers with the release's, where its record is read. */
export function withReleaseNumbers(
  inspected: RevisionsAndPods,
  object: KubeObject,
  evidence: Evidence,
  now: number,
): RevisionsAndPods {
  if (!readMembership(object).title || inspected.revisions.length === 0) return inspected;
  const { rollout } = judgeKind(object, { evidence, clock: new Clock(now), first: object, startedAt: 0, graceMs: 0 });
  const pair = rollout && revisionPairOf(rollout, evidence);
  const ofPair = pair && releaseRevisionsOf(object, pair, evidence);
  const all = inspected.revisions.flatMap(({ template, createdAt }) =>
    template && createdAt > 0 ? { template, createdAt } : [],
  );

  const creators = inspected.revisions.map(({ template, createdAt }) =>
    template && createdAt > 0 ? releaseRevisionThatCreated({ template, createdAt }, all, object, evidence) : undefined,
  );

  function releaseNumberOf({ isNew, number }: Revision, creator: number | undefined): number | undefined {
    // These two get the numbers that the diagnosis and its rollback command give them, but no number is shown twice.
    if (pair && isNew) return ofPair?.now ?? creator;
    const isBefore = number !== undefined && number === pair?.before.number;
    return isBefore && ofPair?.before && !creators.includes(ofPair.before) ? ofPair.before : creator;
  }

  const revisions = inspected.revisions.map((each, index): Revision => {
    const hash = each.id.slice(each.id.lastIndexOf('-') + 1);
    return { ...each, number: releaseNumberOf(each, creators[index]), ...(each.createdAt > 0 && { hash }) };
  });
  return { ...inspected, revisions };
}

function replicaSetRevisions(deployment: Deployment, evidence: Evidence): readonly Revision[] {
  const { replicaSets = [], replicaSet: awaited } = deploymentRollout(deployment, evidence);
  const podsOf = evidence.owned(POD, deployment.metadata.namespace, selectorText(deployment.spec?.selector));
  const revisions = replicaSets.map(
    (set): Revision => ({
      id: set.metadata.name,
      number: revisionOf(set),
      isNew: set === awaited,
      images: imagesOf(set.spec?.template),
      createdAt: timeOf(set.metadata.creationTimestamp),
      pods: summarisePods(podsOf?.(set) ?? []),
      template: withoutHash(set.spec?.template),
      identity: toIdentity(set),
    }),
  );
  if (awaited || revisions.length === 0) return revisions;
  // A paused Deployment's change has no ReplicaSet yet.
  const template = withoutHash(deployment.spec?.template);
  const images = imagesOf(template);
  return [{ id: 'pending', number: undefined, isNew: true, images, createdAt: 0, pods: [], template }, ...revisions];
}

function controllerRevisions(set: StatefulSet | DaemonSet, evidence: Evidence): readonly Revision[] {
  const pods = evidence.owned(POD, set.metadata.namespace, selectorText(set.spec?.selector))?.(set) ?? [];
  const podsByHash = groupBy(pods, (pod) => revisionHashOf(pod) ?? '');
  // A StatefulSet labels its pods with the revision's whole name, a DaemonSet with its hash.
  const hashOf = (each: ControllerRevision): string => revisionHashOf(each) ?? each.metadata.name;
  const history = new Map(historyOf(set, evidence).map((each) => [hashOf(each), each]));
  const newHash = isKind(set, STATEFUL_SET) ? set.status?.updateRevision : [...history.keys()][0];
  const generation = set.metadata.annotations?.['deprecated.daemonset.template.generation'];
  const isOfGeneration = ({ metadata }: Pod): boolean =>
    generation !== undefined && metadata.labels?.['pod-template-generation'] === generation;

  return [...new Set([...(newHash ? [newHash] : []), ...history.keys(), ...podsByHash.keys()])].map((hash) => {
    const record = history.get(hash);
    const members = podsByHash.get(hash) ?? [];
    const isNew = newHash ? hash === newHash : members.some(isOfGeneration);
    const template = templateIn(record);
    return {
      id: hash,
      number: record?.revision,
      isNew,
      images: imagesOf(template ?? templateOf(members[0] ?? set)),
      createdAt: timeOf(record?.metadata.creationTimestamp),
      pods: summarisePods(members),
      template,
    };
  });
}

function podsBelow(object: KubeObject, evidence: Evidence, now: number): readonly Pod[] {
  // The verdict on a finished Job does not read its pods, but their logs are still of interest.
  if (isKind(object, JOB))
    return evidence.owned(POD, object.metadata.namespace, selectorText(object.spec?.selector))?.(object) ?? [];
  if (isGitOpsKind(object)) return membersBelow(object, evidence).flatMap((member) => podsBelow(member, evidence, now));
  const context = { evidence, clock: new Clock(now), first: object, startedAt: 0, graceMs: 0 };
  const { rollout, isCustom } = judgeKind(object, context);
  const rollouts = rollout ? [rollout] : isCustom ? ownedRollouts(object, context) : [];
  return rollouts.flatMap(({ current, old }) => [...current, ...old]);
}

/** The workloads of a Kustomization, HelmRelease or Application, at any depth, as far as its verdict has read them. */
function membersBelow(wrapper: KubeObject, evidence: Evidence): readonly KubeObject[] {
  const found = new Set([wrapper]);
  for (const object of found) {
    const state = gitOpsStateOf(object);
    for (const ref of state && !state.isRemote ? memberRefsOf(state, false, evidence) : []) {
      const member = evidence.known(keyOf(ref));
      if (member) found.add(member);
    }
  }
  return [...found].filter(templateOf);
}

/** Init containers come last, as the first image is the one that a narrow screen shows. */
function imagesOf(template: PodTemplate | undefined): readonly string[] {
  const containers = [...(template?.spec?.containers ?? []), ...containersOf(template)];
  return [...new Set(containers.flatMap(({ image }) => image ?? []))];
}
