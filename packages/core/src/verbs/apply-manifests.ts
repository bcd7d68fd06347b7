import { prepareRules } from '../await/rules/prepare.js';
import { waitsFor } from '../await/rules/user-rules.js';
import { selectManifests } from '../await/targets/from-manifests.js';
import type { Cluster } from '../cluster/cluster.js';
import { type ExecuteOptions, WritingRun } from '../deploy/execute/carry-out.js';
import { withPreflight } from '../deploy/preflight/preflight.js';
import { type DiffReport, previewOf } from '../deploy/preview.js';
import { planApply } from '../deploy/survey/plan-apply.js';
import { PLAIN_APPLY } from '../deploy/survey/scheme.js';
import { InputError } from '../model/errors.js';
import type { Manifest } from '../model/manifest.js';
import type { RunEvent } from '../model/report.js';

export interface ApplyOptions extends ExecuteOptions {
  /** `false` returns once everything is written. Objects that others depend on are still waited for. */
  readonly wait?: boolean;
  /** After a failure, go back to what this run found. The report's `rollback` says how that went. */
  readonly rollbackOnFailure?: boolean;
  /** Asked once the set has passed its check, if anything would change. `false` ends the run as `interrupted`. */
  readonly confirm?: (diff: DiffReport) => Promise<boolean>;
}

/** Checks the whole set, migrates, applies server-side and waits. The last event is always the report. */
export async function* applyManifests(
  cluster: Cluster,
  all: readonly Manifest[],
  options: ApplyOptions = {},
): AsyncGenerator<RunEvent, void> {
  const { confirm, wait, rollbackOnFailure } = options;
  if (waitsFor(options, 'delete')) throw new InputError('apply cannot wait with --for=delete');
  const manifests = selectManifests(all, options.selector);
  await prepareRules(options, manifests);
  const writing = new WritingRun(cluster, options);
  const ended = yield* writing.events({
    plan: async (run) =>
      withPreflight(await planApply(manifests, run, { ...PLAIN_APPLY, awaitsAll: wait !== false }), run),
    confirm(plan, { masker }) {
      const diff = confirm && previewOf(plan, masker);
      return diff?.objects.some(({ change, migrates }) => change !== 'unchanged' || migrates)
        ? confirm?.(diff)
        : undefined;
    },
  });
  if (!rollbackOnFailure) yield await writing.finish(ended.report);
  else
    yield await writing.finish(
      yield* (await import('../deploy/release/undo.js')).undoIfFailed(cluster, ended, options),
    );
}
