import type { Resource } from '../../cluster/cluster.js';
import type { Hint } from '../../model/hint.js';
import type { KubeObject } from '../../model/object.js';
import type { Forecast, KeptObject, Problem } from '../../model/report.js';
import type { Checked } from '../survey/check-set.js';
import { PLAIN_APPLY, type Scheme } from '../survey/scheme.js';
import type { Phase } from './steps.js';

/** An object to delete for good. */
export interface Removal {
  readonly resource: Resource;
  /** As the check found it. No object with another UID is deleted in its place. */
  readonly live: KubeObject;
  /** A hook goes because its delete policy says so, and is no part of what the run changes. */
  readonly isHook?: boolean;
}

export interface Blockage {
  /** As the check found them. Another may break before the write. */
  readonly pods: readonly string[];
  /** The revision that last worked, whose pods are never deleted. */
  readonly goodRevision: string | undefined;
}

/** The rules under which objects are deleted for good. */
export interface RemovalRules {
  readonly deletesData: boolean;
  /** How long to wait for a finalizer, after which what was to follow is left to a later run. */
  readonly patienceMs: number;
}

/** What a run will do, as data. `diff` prints it and `apply` executes it. */
export interface Plan {
  readonly scheme: Scheme;
  /** By key, in the order of the manifests. */
  readonly objects: ReadonlyMap<string, Checked>;
  readonly removals: ReadonlyMap<string, Removal>;
  readonly removalRules: RemovalRules;
  readonly kept: readonly KeptObject[];
  /** By a StatefulSet's key: the broken pods that it would wait on for ever. */
  readonly blockingPods: ReadonlyMap<string, Blockage>;
  /** By key: what preflight foresees. */
  readonly forecasts: ReadonlyMap<string, readonly Forecast[]>;
  /** By a generated ConfigMap's or Secret's key: the one that it replaces. */
  readonly forerunners: ReadonlyMap<string, KubeObject>;
  readonly phases: readonly Phase[];
  /** With any of these, nothing may be written. */
  readonly problems: readonly Problem[];
  /** The field manager that it was checked under, where that is not the options'. */
  readonly manager?: string;
  /** The command that goes back, if the run fails. */
  readonly wayBack?: Hint | undefined;
}

export const EMPTY_PLAN: Plan = {
  scheme: PLAIN_APPLY,
  objects: new Map(),
  removals: new Map(),
  removalRules: { deletesData: false, patienceMs: Number.POSITIVE_INFINITY },
  kept: [],
  blockingPods: new Map(),
  forecasts: new Map(),
  forerunners: new Map(),
  phases: [],
  problems: [],
};

export function forecastsIn({ forecasts }: Plan, key: string): { readonly preflight?: readonly Forecast[] } {
  const preflight = forecasts.get(key);
  return preflight ? { preflight } : {};
}
