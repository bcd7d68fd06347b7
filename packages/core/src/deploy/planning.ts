// Turns what the user asked for into a plan: reads what is needed, and calls the right planner. Nothing here writes.
import { settingsFrom } from '../await/engine/options.js';
import { prepareRules } from '../await/rules/prepare.js';
import { waitsFor } from '../await/rules/user-rules.js';
import { selectManifests } from '../await/targets/from-manifests.js';
import { scopeOf } from '../cluster/abort.js';
import { ConnectionError, InputError } from '../model/errors.js';
import { sameJson } from '../model/json.js';
import type { Manifest } from '../model/manifest.js';
import type { KubeObject } from '../model/object.js';
import { kubectl } from '../model/text.js';
import type { ReadChart } from './chart/given-values.js';
import { renderRelease } from './chart/render-release.js';
import type { ReleaseHandle } from './execute/record.js';
import type { DeployOptions } from './options.js';
import { releaseAddressOf } from './ownership/address.js';
import { adoptionFrom } from './ownership/adoption.js';
import { desiredStateForUndo, type EndedRun, type RollbackTarget } from './plan/after-failure.js';
import {
  desiredStateForApply,
  desiredStateForRelease,
  planApply,
  refsShowingInstallation,
  validateRelease,
} from './plan/apply.js';
import { possibleKeysOfAll } from './plan/hooks.js';
import { showsInstallation } from './plan/members.js';
import type { DesiredState, Plan } from './plan/plan.js';
import { helmReleasesOf } from './plan/record.js';
import { desiredStateForRollback, planRollback, refsNeededToRestore, rollbackTargetIn } from './plan/rollback.js';
import { desiredStateForUninstall, hookRefsOf, planUninstall } from './plan/uninstall.js';
import { runPreflight } from './preflight/preflight.js';
import { lastGoodRevision } from './record/revisions.js';
import { type DeployContext, readOnly } from './survey/access.js';
import { warnOfHelmLeftovers } from './survey/helm.js';
import { preflightReaderFor } from './survey/preflight-reader.js';
import { dryRunRecordWrites, readLive, readRelease, type StoredRelease } from './survey/release.js';
import { survey } from './survey/survey.js';

/**
 * The time limit for preflight, so that a slow webhook or registry cannot hold a deploy up. The rest is left unchecked.
 */
const PREFLIGHT_MS = 30_000;

/** What the user has asked for. */
export type Intent =
  | { readonly is: 'apply'; readonly manifests: readonly Manifest[]; readonly release?: string }
  | { readonly is: 'chart'; readonly chart: ReadChart; readonly release: string }
  | { readonly is: 'rollback' | 'uninstall'; readonly release: string };

/** A run that follows a failed one. */
export type FollowUp =
  | { readonly is: 'cleanUp'; readonly desired: DesiredState }
  | { readonly is: 'undo'; readonly failed: EndedRun; readonly target: RollbackTarget & { readonly is: 'found' } };

export type PlanningRun = DeployContext & { readonly options: DeployOptions };

const PLANNERS = {
  apply: planApply,
  install: planApply,
  upgrade: planApply,
  cleanUp: planApply,
  rollback: planRollback,
  undo: planRollback,
  uninstall: planUninstall,
};

/**
 * Throws for options and manifests that can be refused without a request. Returns the intent with only the manifests
 * that `-l` selects.
 */
export async function validateIntent(intent: Intent, options: DeployOptions): Promise<Intent> {
  const { history = 1, checkImages, preflight } = options;
  if (waitsFor(options, 'delete')) throw new InputError('a deploy cannot be waited for with --for=delete');
  if (!Number.isInteger(history) || history < 1)
    throw new InputError(`history must be a whole number, 1 or more, not ${history}`);
  if (checkImages && preflight === 'off')
    throw new InputError('--check-images is part of preflight, so it cannot go with --preflight=off');
  if (options.tests && options.wait === false)
    throw new InputError('--tests runs after the wait, so it cannot go with --wait=false');
  if (intent.release !== undefined && options.selector)
    throw new InputError('--release cannot be combined with -l: whatever the selector left out would be pruned');
  // These three are called only because they throw for invalid input.
  settingsFrom(options, 'wait');
  adoptionFrom(options);
  if (intent.release !== undefined) releaseAddressOf(intent.release, '');
  if (intent.is === 'apply' && intent.release !== undefined) validateRelease(intent.manifests, options);
  const manifests = intent.is === 'apply' ? selectManifests(intent.manifests, options.selector) : [];
  await prepareRules(options, manifests);
  return intent.is === 'apply' ? { ...intent, manifests } : intent;
}

/** Surveys the cluster and makes the plan. */
export async function planFor(
  intent: Intent | FollowUp,
  release: ReleaseHandle | undefined,
  given: PlanningRun,
): Promise<Plan> {
  const reading = { ...given, cluster: readOnly(given.cluster) };
  const { signal, hintFlags } = given.options;
  const desired = await desiredStateOf(intent, release, reading);
  const run = withManagerOf(desired, reading);
  const [facts, namespaceExists] = await Promise.all([
    survey(desired, run),
    release && desired.release ? dryRunRecordWrites(release.store, release.lock, signal) : true,
  ]);
  const plan = PLANNERS[desired.action](desired, facts, {
    ...given.options,
    masker: run.masker,
    now: run.cluster.api.now(),
  });
  if (!namespaceExists && !plan.openingSteps.some(({ action }) => action === 'createNamespace')) {
    const namespace = release?.store.address.namespace ?? '';
    const command = kubectl(undefined, 'create', 'namespace', namespace, ...(hintFlags ?? []));
    throw new InputError(
      `the release's namespace "${namespace}" does not exist. Put it in the set, or run: ${command}`,
    );
  }
  for (const warning of plan.warnings) run.warn(warning);
  if ((intent.is === 'apply' || intent.is === 'chart') && given.options.from?.length) {
    const objects = [...desired.manifests.map(({ object }) => object), ...desired.unwritten];
    const keys = possibleKeysOfAll(objects, desired.scope.namespace);
    for (const each of release ? helmReleasesOf(plan) : []) {
      const history = sameJson(each, desired.release?.address) ? desired.release?.chart?.helmHistory : undefined;
      await warnOfHelmLeftovers(each, (key) => keys.has(key), run, history);
    }
  }
  return plan;
}

/** The run with the desired state's field manager. A rollback uses the manager that wrote the release. */
export function withManagerOf<Of extends DeployContext>({ policy: { adoption } }: DesiredState, run: Of): Of {
  return { ...run, adoption, options: { ...run.options, fieldManager: adoption.manager, from: adoption.from } };
}

async function desiredStateOf(
  intent: Intent | FollowUp,
  release: ReleaseHandle | undefined,
  run: PlanningRun,
): Promise<DesiredState> {
  const { options } = run;
  const { namespace, namespaceIsExplicit } = run.cluster;
  const scope = { namespace, namespaceIsExplicit };
  if (intent.is === 'cleanUp') return intent.desired;
  if (intent.is === 'undo')
    return desiredStateForUndo(
      intent.failed,
      intent.target,
      await readLive(refsNeededToRestore(intent.target.manifests, namespace), run),
    );
  if (!release) return desiredStateForApply(intent.is === 'apply' ? intent.manifests : [], scope, options);
  const read = (choose: Parameters<typeof readRelease>[2]): ReturnType<typeof readRelease> =>
    readRelease(
      release.store,
      { mustExist: intent.is === 'rollback' || intent.is === 'uninstall', adopts: options.adopt },
      choose,
      run,
      release.lock.expiredHolder,
    );
  // A first chart install asks about the same objects twice: to choose its render, and then to plan.
  let lastRead: { readonly refs: unknown; readonly objects: readonly KubeObject[] } | undefined;
  const installedObjectsOf = async (
    manifests: readonly Manifest[],
    stored: StoredRelease,
  ): Promise<readonly KubeObject[]> => {
    const refs = refsShowingInstallation(manifests, stored, scope, options);
    if (!lastRead || !sameJson(lastRead.refs, refs))
      lastRead = { refs, objects: [...(await readLive(refs, run)).values()] };
    return lastRead.objects;
  };
  switch (intent.is) {
    case 'apply': {
      const stored = await read(lastGoodRevision);
      return desiredStateForRelease(
        intent.manifests,
        stored,
        await installedObjectsOf(intent.manifests, stored),
        scope,
        options,
      );
    }
    case 'chart': {
      const before = await read(lastGoodRevision);
      const isRunning = async (manifests: readonly Manifest[]): Promise<boolean> =>
        (await installedObjectsOf(manifests, before)).some(showsInstallation);
      const { manifests, chart, stored } = await renderRelease(intent.chart, before, release.store, isRunning, run);
      // The chart's notes may quote the Secret of a hook that does not run now, so the masker learns every object.
      for (const { object } of manifests) run.masker.learn(object);
      validateRelease(manifests, options);
      await prepareRules(options, manifests);
      return desiredStateForRelease(
        manifests,
        stored,
        await installedObjectsOf(manifests, stored),
        scope,
        options,
        chart,
      );
    }
    case 'rollback': {
      const stored = await read((revisions) => rollbackTargetIn(revisions, options.toRevision));
      return desiredStateForRollback(
        stored,
        await readLive(refsNeededToRestore(stored.manifests ?? [], stored.address.namespace), run),
        options,
      );
    }
    case 'uninstall': {
      const stored = await read((revisions) => revisions.findLast(({ content }) => content));
      return desiredStateForUninstall(stored, (await readLive(hookRefsOf(stored), run)).values(), options);
    }
  }
}

/** Adds preflight's findings and refusals to the plan of an apply or a rollback. */
export async function withPreflight(plan: Plan, run: PlanningRun): Promise<Plan> {
  if (plan.desired.action === 'uninstall' || plan.desired.action === 'cleanUp') return plan;
  const scope = scopeOf(run.options.signal);
  const timer = setTimeout(() => scope.abort(new ConnectionError('no answer in time')), PREFLIGHT_MS);
  try {
    const reader = await preflightReaderFor({ ...run, cluster: readOnly(run.cluster) }, scope.signal);
    const { warnings, problems, ...results } = await runPreflight(plan, reader, run);
    for (const warning of warnings) run.warn(warning);
    return { ...plan, ...results, problems: [...plan.problems, ...problems] };
  } finally {
    clearTimeout(timer);
    scope.abort(new ConnectionError('preflight is over'));
    scope.release();
  }
}
