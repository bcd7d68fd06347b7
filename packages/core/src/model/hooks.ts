import { valueAt } from './json.js';
import type { Manifest } from './manifest.js';
import { type KubeObject, labelOf, refOf } from './object.js';

/** The operation for which hooks run. `failure` follows a deploy that has failed. */
export type HookOperation = 'install' | 'upgrade' | 'rollback' | 'delete' | 'failure' | 'test';

export const HOOK_TIMINGS = ['pre', 'main', 'post', 'test'] as const;
export type HookTiming = (typeof HOOK_TIMINGS)[number];

export interface HookEvent {
  /** The event's name, as Helm or Argo CD spells it. */
  readonly name: string;
  readonly timing: HookTiming;
  readonly occasions: readonly HookOperation[];
}

/** A Helm or Argo CD hook. */
export interface Hook {
  readonly tool: 'Helm' | 'Argo CD';
  /** The event names in its annotation, as written. */
  readonly names: readonly string[];
  /** Empty for a hook that is never run, such as Argo CD's `Skip`. */
  readonly events: readonly HookEvent[];
  /** Its delete policies, as written. With none, both tools delete it before it runs again. */
  readonly deletes: { readonly before: boolean; readonly ifSucceeded: boolean; readonly ifFailed: boolean };
  /** A success deletes it only when the whole run has succeeded, and not right after its own event. */
  readonly isDeletedAtEnd: boolean;
}

/** Without a release record, an install cannot be told from an upgrade, so a deploy counts as both. */
export const DEPLOY_OPERATIONS: readonly HookOperation[] = ['install', 'upgrade'];

const HELM = 'helm.sh/hook';
const ARGO = 'argocd.argoproj.io/hook';
/** Marks an object of a chart that has only Argo CD's annotation. To Helm that is an ordinary object. */
const IGNORES_ARGO = 'release.rollout-await/ignore-argocd-hook';

export const TEST_EVENT = 'test';

// helm/helm pkg/release/v1/util/manifest_sorter.go
const HELM_EVENTS: readonly HookEvent[] = [
  ...(['pre', 'post'] as const).flatMap((timing) =>
    (['install', 'upgrade', 'rollback', 'delete'] as const).map((occasion) => ({
      name: `${timing}-${occasion}`,
      timing,
      occasions: [occasion],
    })),
  ),
  { name: TEST_EVENT, timing: 'test', occasions: ['test'] },
];

// argoproj/argo-cd docs/user-guide/sync-waves.md
const ARGO_EVENTS: readonly HookEvent[] = [
  { name: 'PreSync', timing: 'pre', occasions: DEPLOY_OPERATIONS },
  { name: 'Sync', timing: 'main', occasions: DEPLOY_OPERATIONS },
  { name: 'PostSync', timing: 'post', occasions: DEPLOY_OPERATIONS },
  { name: 'SyncFail', timing: 'post', occasions: ['failure'] },
  { name: 'PreDelete', timing: 'pre', occasions: ['delete'] },
  { name: 'PostDelete', timing: 'post', occasions: ['delete'] },
];

function annotationValues({ metadata }: KubeObject, annotation: string): readonly string[] {
  const text = metadata.annotations?.[annotation] ?? '';
  return text.split(',').flatMap((each) => each.trim() || []);
}

/** If an object has both tools' annotations, Helm's win, since they distinguish an install from an upgrade. */
export function hookOf(object: KubeObject): Hook | undefined {
  return helmHookOf(object) ?? argoHookOf(object);
}

function helmHookOf(object: KubeObject): Hook | undefined {
  const names = annotationValues(object, HELM);
  // Helm 2's crd-install only asked for a CRD to be applied first, which it is anyway.
  if (names.every((name) => name === 'crd-install')) return undefined;
  const normalized = new Set(names.map((name) => name.toLowerCase().replace(/^test-success$/, TEST_EVENT)));
  const events = HELM_EVENTS.filter(({ name }) => normalized.has(name));
  return {
    tool: 'Helm',
    names,
    // Helm skips an object if any of its events is unknown.
    events: events.length === normalized.size ? events : [],
    deletes: deletePoliciesIn(object, [HELM]),
    isDeletedAtEnd: false,
  };
}

// argoproj/argo-cd gitops-engine/pkg/sync/hook/hook.go and sync_context.go
function argoHookOf(object: KubeObject): Hook | undefined {
  const names = annotationValues(object, ARGO);
  if (names.length === 0 || object.metadata.annotations?.[IGNORES_ARGO]) return undefined;
  const events = ARGO_EVENTS.filter(({ name }) => names.includes(name));
  return {
    tool: 'Argo CD',
    names,
    events,
    deletes: deletePoliciesIn(object, [HELM, ARGO]),
    isDeletedAtEnd: events.some(({ occasions }) => occasions === DEPLOY_OPERATIONS),
  };
}

function deletePoliciesIn(object: KubeObject, annotations: readonly string[]): Hook['deletes'] {
  const policies = annotations.flatMap((annotation) => annotationValues(object, `${annotation}-delete-policy`));
  const has = (policy: string): boolean => policies.some((each) => each.replaceAll('-', '').toLowerCase() === policy);
  return { before: has('beforehookcreation'), ifSucceeded: has('hooksucceeded'), ifFailed: has('hookfailed') };
}

/** Marks an object of a chart so that it is a hook only if Helm would treat it as one. */
export function withHelmsHooksOnly(object: KubeObject): KubeObject {
  if (hookOf(object)?.tool !== 'Argo CD') return object;
  const annotations = { ...object.metadata.annotations, [IGNORES_ARGO]: 'true' };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function withoutHookAnnotations(object: KubeObject): KubeObject {
  const kept = Object.entries(object.metadata.annotations ?? {}).filter(
    ([name]) => !name.startsWith(HELM) && !name.startsWith(ARGO),
  );
  return { ...object, metadata: { ...object.metadata, annotations: Object.fromEntries(kept) } };
}

/** The events at which the hook runs on these occasions. There is at most one for each timing. */
export function eventsAt({ events }: Hook, occasions: readonly HookOperation[]): readonly HookEvent[] {
  const due = events.filter((event) => event.occasions.some((each) => occasions.includes(each)));
  return due.filter(({ timing }, index) => due.findIndex((each) => each.timing === timing) === index);
}

/** An object's wave, or a hook's weight. Both tools treat anything but a whole number as 0. */
export function weightOf(object: KubeObject): number {
  const annotations = object.metadata.annotations ?? {};
  const helmWeight = annotationValues(object, HELM).length > 0 ? annotations[`${HELM}-weight`] : undefined;
  const text = helmWeight ?? annotations['argocd.argoproj.io/sync-wave'] ?? '';
  return /^[+-]?\d{1,15}$/.test(text.trim()) ? Number(text) : 0;
}

/** Leaves out the hooks that do not run in a deploy without a release, and warns of each. */
export function withoutSkippedHooks(
  manifests: readonly Manifest[],
  warn: (message: string) => void,
): readonly Manifest[] {
  return manifests.filter(({ object }) => {
    const hook = hookOf(object);
    if (!hook || eventsAt(hook, DEPLOY_OPERATIONS).length > 0) return true;
    const tool = hook.tool === 'Helm' ? 'a Helm' : 'an Argo CD';
    warn(`${labelOf(refOf(object))} is skipped: it is ${tool} ${hook.names.join()} hook`);
    return false;
  });
}

export function hasTimeToLive(object: KubeObject): boolean {
  return valueAt(object, 'spec', 'ttlSecondsAfterFinished') !== undefined;
}

/** Whether it is a hook that is removed once it has run, by its TTL or by the tool that ran it. */
export function isRemovedAfterRunning(object: KubeObject): boolean {
  const deletes = hookOf(object)?.deletes;
  return deletes !== undefined && (deletes.ifSucceeded || deletes.ifFailed || hasTimeToLive(object));
}

/** Whether a hook with these events starts only after the rollout, so that no workload of the run can depend on it. */
export function runsOnlyAfterRollout(events: readonly HookEvent[]): boolean {
  return events.length > 0 && events.every(({ timing }) => timing === 'post' || timing === 'test');
}
