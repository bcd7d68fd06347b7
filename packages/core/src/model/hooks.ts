import { valueAt } from './json.js';
import type { Manifest } from './manifest.js';
import { type KubeObject, labelOf, refOf } from './object.js';

/** What a run does to its set. `failure` is what follows one that has failed. */
export type Occasion = 'install' | 'upgrade' | 'rollback' | 'delete' | 'failure';
export type Timing = 'pre' | 'main' | 'post';

export interface HookEvent {
  /** As its tool spells it. */
  readonly name: string;
  readonly timing: Timing;
  readonly occasions: readonly Occasion[];
}

/** A hook of Helm's or of Argo CD's. */
export interface Hook {
  readonly tool: 'Helm' | 'Argo CD';
  /** As written. */
  readonly names: readonly string[];
  /** None for a hook that is never run here, such as a test. */
  readonly events: readonly HookEvent[];
  /** Its delete policies, as written. With none, both tools delete it before it runs again. */
  readonly deletes: { readonly before: boolean; readonly ifSucceeded: boolean; readonly ifFailed: boolean };
}

/** With no release to tell them apart, a deploy is both. */
export const DEPLOY: readonly Occasion[] = ['install', 'upgrade'];

const [HELM, ARGO] = ['helm.sh/hook', 'argocd.argoproj.io/hook'];

// helm/helm pkg/release/v1/util/manifest_sorter.go
const HELM_EVENTS: readonly HookEvent[] = (['pre', 'post'] as const).flatMap((timing) =>
  (['install', 'upgrade', 'rollback', 'delete'] as const).map((occasion) => ({
    name: `${timing}-${occasion}`,
    timing,
    occasions: [occasion],
  })),
);

// argoproj/argo-cd docs/user-guide/sync-waves.md
const ARGO_EVENTS: readonly HookEvent[] = [
  { name: 'PreSync', timing: 'pre', occasions: DEPLOY },
  { name: 'Sync', timing: 'main', occasions: DEPLOY },
  { name: 'PostSync', timing: 'post', occasions: DEPLOY },
  { name: 'SyncFail', timing: 'post', occasions: ['failure'] },
  { name: 'PreDelete', timing: 'pre', occasions: ['delete'] },
  { name: 'PostDelete', timing: 'post', occasions: ['delete'] },
];

function listIn({ metadata }: KubeObject, annotation: string): readonly string[] {
  const text = metadata.annotations?.[annotation] ?? '';
  return text.split(',').flatMap((each) => each.trim() || []);
}

/** Where an object has both tools' annotations, Argo CD's count. */
export function hookOf(object: KubeObject): Hook | undefined {
  const ofArgo = listIn(object, ARGO);
  // Helm 2's crd-install asked for no more than the order that a definition gets anyway.
  const names = ofArgo.length > 0 ? ofArgo : listIn(object, HELM).filter((name) => name !== 'crd-install');
  if (names.length === 0) return undefined;
  const events =
    ofArgo.length > 0
      ? ARGO_EVENTS.filter(({ name }) => names.includes(name) && !names.includes('Skip'))
      : HELM_EVENTS.filter(({ name }) => names.some((each) => each.toLowerCase() === name));
  const policies = [HELM, ARGO].flatMap((annotation) => listIn(object, `${annotation}-delete-policy`));
  const has = (policy: string): boolean => policies.some((each) => each.replaceAll('-', '').toLowerCase() === policy);
  return {
    tool: ofArgo.length > 0 ? 'Argo CD' : 'Helm',
    names,
    events,
    deletes: { before: has('beforehookcreation'), ifSucceeded: has('hooksucceeded'), ifFailed: has('hookfailed') },
  };
}

/** When the hook runs on these occasions: at most once before, among and after the other objects. */
export function eventsAt({ events }: Hook, occasions: readonly Occasion[]): readonly HookEvent[] {
  const due = events.filter((event) => event.occasions.some((each) => occasions.includes(each)));
  return due.filter(({ timing }, index) => due.findIndex((each) => each.timing === timing) === index);
}

/** An object's wave, or a hook's weight. Both tools take what is not a whole number for 0. */
export function weightOf(object: KubeObject): number {
  const annotations = object.metadata.annotations ?? {};
  const ofHelm = listIn(object, HELM).length > 0 ? annotations[`${HELM}-weight`] : undefined;
  const text = annotations['argocd.argoproj.io/sync-wave'] ?? ofHelm ?? '';
  return /^[+-]?\d{1,15}$/.test(text.trim()) ? Number(text) : 0;
}

/** The manifests that take part in a deploy that is no release. Each of the others gets a notice. */
export function withoutIdleHooks(manifests: readonly Manifest[], warn: (message: string) => void): readonly Manifest[] {
  return manifests.filter(({ object }) => {
    const hook = hookOf(object);
    if (!hook || eventsAt(hook, DEPLOY).length > 0) return true;
    const tool = hook.tool === 'Helm' ? 'a Helm' : 'an Argo CD';
    warn(`${labelOf(refOf(object))} is skipped: it is ${tool} ${hook.names.join()} hook`);
    return false;
  });
}

export function hasTimeToLive(object: KubeObject): boolean {
  return valueAt(object, 'spec', 'ttlSecondsAfterFinished') !== undefined;
}

/** A hook that is removed once it has run: by its TTL, or by the tool that ran it. */
export function isRemovedAfterRunning(object: KubeObject): boolean {
  const deletes = hookOf(object)?.deletes;
  return deletes !== undefined && (deletes.ifSucceeded || deletes.ifFailed || hasTimeToLive(object));
}

/** Whether it is a hook that waits for the rollout, so that no workload of the run can count on it. */
export function runsOnlyAfterRollout(events: readonly HookEvent[]): boolean {
  return events.length > 0 && events.every(({ timing }) => timing === 'post');
}
