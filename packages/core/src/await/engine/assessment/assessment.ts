import type { Clock } from '../../../model/clock.js';
import type { Finding } from '../../../model/finding.js';
import type { KubeObject, ObjectRef } from '../../../model/object.js';
import { afterHold, progressing, type Verdict } from '../../readiness/verdict.js';
import type { Evidence } from '../../snapshot/evidence.js';
import { hasOwnGrace, type Settings } from '../options.js';
import type { Target } from '../target.js';
import type { StableWindow } from './confirm-ready.js';
import type { OwnWrites } from './own-writes.js';

/** What this run has seen of a target's object so far. It is carried from one assessment to the next. */
export interface SeenObject {
  readonly first: KubeObject;
  readonly last: KubeObject;
  /** A pod of the awaited revision has been ready at some time. */
  readonly hasRun?: boolean | undefined;
  readonly stableWindow?: StableWindow | undefined;
  /** For a Kustomization, HelmRelease or Application: what has been seen of each member, by the member's key. */
  readonly members?: ReadonlyMap<string, SeenObject | undefined>;
}

/** The input of `assess`. */
export interface AssessmentInput {
  readonly target: Target;
  readonly seen: SeenObject | undefined;
  readonly settings: Settings;
  readonly evidence: Evidence;
  readonly clock: Clock;
  /** The server's time when the run began. */
  readonly startedAt: number;
  readonly writes: OwnWrites;
  /** Set for a member of a Kustomization, HelmRelease or Application. */
  readonly parent?: {
    /** The keys of the objects already assessed for this target. It stops a loop where an object lists itself. */
    readonly visited: Set<string>;
    /** The ID of the parent's source that has the revision given in `--expect-source`. */
    readonly sourceId: string | undefined;
  };
}

/** What the snapshot says about one target now. Grace periods and deadlines are applied afterwards, by `policy/`. */
export interface Assessment {
  readonly seen: SeenObject | undefined;
  readonly verdict: Verdict;
  readonly findings: readonly Finding[];
  /** The run's settings, overridden by the object's annotations. */
  readonly settings: Settings;
  /** Identifies the awaited revision. Grace periods restart when it changes. */
  readonly revision: string;
  /** The UIDs of the awaited revision's pods that are up or have succeeded. */
  readonly podsUp: readonly string[];
  /** The names of the awaited revision's pods that have not ended and are not being deleted. */
  readonly livePods: readonly string[];
  readonly isWorkload?: boolean;
  /** The pods that replace this pod, and become targets in its place. */
  readonly replacements?: readonly ObjectRef[];
}

/** Builds an assessment from a verdict alone, without looking at any pod. */
export function verdictOnly(settings: Settings, seen: SeenObject | undefined, verdict: Verdict): Assessment {
  return { seen, verdict, findings: verdict.findings ?? [], settings, revision: '', podsUp: [], livePods: [] };
}

/** The UID that the target's object should have, known from our write or from an earlier read. */
export function expectedUid({ target, seen }: Pick<AssessmentInput, 'target' | 'seen'>): string | undefined {
  return target.written?.uid ?? seen?.last.metadata.uid;
}

/** Turns `unverified` into `progressing` under `--strict`, or while the object has findings. */
export function requireVerified(verdict: Verdict, findings: readonly Finding[], settings: Settings): Verdict {
  const { state, reason, message } = afterHold(verdict);
  // `NoController` only repeats that there is no status. It counts only if the user gave it a grace period.
  const blocksPassing = ({ reason }: Finding): boolean => reason !== 'NoController' || hasOwnGrace(reason, settings);
  if (state !== 'unverified') return verdict;
  if (findings.some(blocksPassing)) return progressing(reason, message);
  return settings.strict ? progressing(reason, `${message} (--strict does not accept this)`) : verdict;
}
