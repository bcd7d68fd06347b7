import pLimit from 'p-limit';
import * as v from 'valibot';
import { type Selection, SelectionSchema } from '../await/targets/selection.js';
import { DEFAULT_CONCURRENCY } from '../cluster/bounded.js';
import type { Cluster } from '../cluster/cluster.js';
import { warnOfThrottling } from '../cluster/throttling-notice.js';
import { withJournal } from '../deploy/execute/cancellation.js';
import { Journal } from '../deploy/execute/journal.js';
import { handOver } from '../deploy/execute/migrate.js';
import { type OwnershipOptions, OwnershipOptionsSchema } from '../deploy/options.js';
import { adoptionFrom } from '../deploy/ownership/adoption.js';
import { auditOwnership, type OwnershipAudit } from '../deploy/ownership/audit.js';
import { fieldIdOf, fieldPath } from '../deploy/ownership/field-set.js';
import { type Handover, isHandoverDone } from '../deploy/ownership/handover.js';
import { lastAppliedTextOf } from '../deploy/ownership/last-applied.js';
import { CLIENT_SIDE_MANAGER, fieldsOf, managedFieldsOf, revertingTool, toolOf } from '../deploy/ownership/managers.js';
import { toClientSide } from '../deploy/ownership/to-client.js';
import { needsAnnotationFields, toServerSide } from '../deploy/ownership/to-server.js';
import { problemsOfRefusal } from '../deploy/plan/problems.js';
import { stepIdOf } from '../deploy/plan/steps.js';
import { accessTo } from '../deploy/survey/access.js';
import { planHandover } from '../deploy/survey/handover.js';
import { type MigrationCandidate, migrationCandidatesFor } from '../deploy/survey/migration-candidates.js';
import { Masker } from '../mask/masker.js';
import { isSecret } from '../mask/secret-fields.js';
import { type KubeObject, keyOfObject, labelOf, refOf } from '../model/object.js';
import { API_VERSION, type Problem, type Report } from '../model/report.js';
import { count } from '../model/text.js';
import { callback, type Infer, optionalBoolean, validateOptions } from '../model/validation.js';

const MigrateOptionsSchema = v.strictObject({
  ...OwnershipOptionsSchema.entries,
  /** Default: `server`. */
  to: v.optional(v.picklist(['server', 'client'])),
  /** Only read, and say what would change. */
  dryRun: optionalBoolean,
  onProgress: v.optional(callback<(object: ObjectMigration, done: number, total: number) => void>()),
});

export interface MigrateOptions extends OwnershipOptions, Infer<typeof MigrateOptionsSchema> {}

/** The audit describes the object as it was found. */
export interface ObjectMigration extends OwnershipAudit {
  /** `pending`: it would be migrated, but this was a dry run or was interrupted. */
  readonly result: 'migrated' | 'unchanged' | 'pending' | 'failed';
  /** What changes, in words. */
  readonly message: string;
}

export interface MigrationReport extends Omit<Report, 'objects' | 'outcome' | 'unknownSince'> {
  readonly command: 'migrate';
  readonly outcome: 'ready' | 'pending' | 'interrupted' | 'error';
  readonly objects: readonly ObjectMigration[];
}

/** Moves field ownership and changes nothing else. Each object is one patch, so stopping at any point is safe. */
export async function migrateObjects(
  cluster: Cluster,
  selection: Selection,
  options: MigrateOptions = {},
): Promise<MigrationReport> {
  validateOptions('migrateObjects', MigrateOptionsSchema, options);
  validateOptions(
    'the selection of migrateObjects',
    SelectionSchema,
    selection,
    'migrateObjects with dryRun among its options',
  );
  const began = performance.now();
  const { signal, concurrency = DEFAULT_CONCURRENCY, to = 'server' } = options;
  const adoption = adoptionFrom(options);
  const warnings = new Set<string>();
  const problems: Problem[] = [];
  const stopListening = warnOfThrottling(cluster, (message) => warnings.add(message));
  const candidates = await migrationCandidatesFor(cluster, selection, {
    concurrency,
    signal,
    warn: (message) => warnings.add(message),
  });
  const masker = new Masker();
  for (const { live } of candidates) masker.learn(live);
  for (const name of adoption.from) {
    if (!candidates.some(({ live }) => managedFieldsOf(live).some(({ manager }) => manager === name)))
      warnings.add(`no selected object has the manager "${name}"; --dry-run lists the managers`);
  }

  const journal = new Journal();

  async function migrate({ resource, live }: MigrationCandidate): Promise<Pick<ObjectMigration, 'result' | 'message'>> {
    const annotationFields = needsAnnotationFields(live, adoption) ? new Set<string>() : undefined;
    // An estimate shows whether there is work, with no request. Only the real migration needs the served versions.
    const estimate =
      to === 'client'
        ? toClientSide(live, adoption)
        : toServerSide(live, adoption, {
            annotationFields,
            servedVersions: managedFieldsOf(live).map(({ apiVersion = '' }) => apiVersion),
          });
    if (isHandoverDone(live, estimate)) return { result: 'unchanged', message: 'nothing to do' };
    const tool = revertingTool(live);
    const newOwner = to === 'client' ? undefined : toolOf(adoption.manager);
    if (tool && tool !== newOwner)
      warnings.add(`${labelOf(refOf(live))} is managed by ${tool}, which can still revert or delete it`);
    if (to === 'client' && sharesSecretKeys(live, estimate)) {
      warnings.add(
        `${labelOf(refOf(live))} has keys that others wrote. If its manifest uses stringData, run "kubectl apply set-last-applied" with it first, or kubectl apply will delete them`,
      );
    }
    const message = describeChange(live, estimate, to === 'client' ? CLIENT_SIDE_MANAGER : adoption.manager);
    if (options.dryRun || signal?.aborted) return { result: 'pending', message };

    const id = stepIdOf('migrate', keyOfObject(live));
    const access = accessTo(resource, live, withJournal({ cluster, options, masker, warn() {} }, journal, id));
    const done = await (to === 'client'
      ? handOver(access, live, CLIENT_SIDE_MANAGER, (fresh) => toClientSide(fresh, adoption))
      : handOver(access, live, adoption.manager, (fresh) => planHandover(access, fresh)));
    journal.note(id, { state: done.live ? 'done' : 'notDone' });
    return done.live ? { result: 'migrated', message } : { result: 'unchanged', message: 'it was deleted meanwhile' };
  }

  let finished = 0;
  const objects = await pLimit(concurrency).map(candidates, async (candidate): Promise<ObjectMigration> => {
    const outcome = await migrate(candidate).catch((error: unknown) => {
      const caveat =
        journal.of(stepIdOf('migrate', keyOfObject(candidate.live))).state === 'unknown'
          ? '; its patch may have been stored'
          : '';
      if (signal?.aborted) return { result: 'pending', message: `interrupted${caveat}` } as const;
      const found = problemsOfRefusal({ object: candidate.live }, error, masker);
      problems.push(...found);
      return { result: 'failed', message: `${found[0]?.message ?? ''}${caveat}` } as const;
    });
    const object = { ...auditOwnership(candidate.live), ...outcome };
    options.onProgress?.(masker.outgoing(object), ++finished, candidates.length);
    return object;
  });

  stopListening();
  const failures = objects.filter(({ result }) => result === 'failed').length;
  const isPending = objects.some(({ result }) => result === 'pending');
  return masker.outgoing({
    apiVersion: API_VERSION,
    kind: 'Report',
    command: 'migrate',
    outcome: signal?.aborted ? 'interrupted' : failures > 0 ? 'error' : isPending ? 'pending' : 'ready',
    durationMs: Math.round(performance.now() - began),
    objects,
    ...(failures > 0 && {
      problems,
      error: { reason: 'Refused', message: `${failures} of ${count(objects.length, 'object')} cannot be migrated` },
    }),
    ...(warnings.size > 0 && { warnings: [...warnings] }),
  });
}

/**
 * Whether a Secret has keys of other writers. The last-applied annotation will list `data`, and kubectl then deletes all
 * of `data` if the manifest has only `stringData`.
 */
function sharesSecretKeys(live: KubeObject, { entries }: Handover): boolean {
  const given = fieldsOf(...entries.filter(({ manager }) => manager === CLIENT_SIDE_MANAGER));
  return isSecret(live) && Object.keys(live.data ?? {}).some((key) => !given.has(fieldIdOf(fieldPath('data', key))));
}

function describeChange(live: KubeObject, { from, annotation }: Handover, to: string): string {
  const sources =
    managedFieldsOf(live).length === 0 ? ["the annotation's fields"] : [...new Set(from.map(({ manager }) => manager))];
  const annotationChange =
    annotation === lastAppliedTextOf(live)
      ? []
      : [annotation === undefined ? 'annotation removed' : 'annotation written'];
  return (
    [...(sources.length > 0 ? [`${sources.join(', ')} to ${to}`] : []), ...annotationChange].join('; ') ||
    'own fields tidied'
  );
}
