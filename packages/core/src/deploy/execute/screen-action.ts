import type { NextStep } from '../../await/inspect/next-step.js';
import { builtinByType } from '../../cluster/builtin-resources.js';
import type { Cluster, Resource } from '../../cluster/cluster.js';
import { Masker } from '../../mask/masker.js';
import { hasStatus, InputError } from '../../model/errors.js';
import { keyOf, labelOf, stubOf } from '../../model/object.js';
import { WATCH_ROLLBACK_MANAGER } from '../ownership/managers.js';
import { stepIdOf } from '../plan/steps.js';
import { accessTo } from '../survey/access.js';
import { withJournal } from './cancellation.js';
import { Journal } from './journal.js';

/** The field manager of `kubectl rollout restart`, so that the two do not compete for the annotation. */
const RESTART_MANAGER = 'kubectl-rollout';
const TIMEOUT_MS = 15_000;

/** Makes the step's one write, unless its object has been replaced or changed since the step was proposed. */
export async function takeStep(
  cluster: Cluster,
  { action, object, uid, generation, template }: NextStep,
): Promise<void> {
  const journal = new Journal();
  const id = stepIdOf(action === 'deletePod' ? 'remove' : 'write', keyOf(object));
  const run = { cluster, options: { signal: AbortSignal.timeout(TIMEOUT_MS) }, masker: new Masker(), warn() {} };
  const { endpoint } = accessTo(builtinByType(object) as Resource, stubOf(object), withJournal(run, journal, id));
  const operations = [
    { op: 'test', path: '/metadata/uid', value: uid },
    { op: 'test', path: '/metadata/generation', value: generation },
    { op: 'replace', path: '/spec/template', value: template },
  ];
  try {
    if (action === 'deletePod') await endpoint.remove(uid, { inBackground: true });
    else await endpoint.patch(operations, { manager: action === 'restart' ? RESTART_MANAGER : WATCH_ROLLBACK_MANAGER });
  } catch (error) {
    if (journal.of(id).state === 'unknown')
      throw new InputError(
        `the change to ${labelOf(object)} got no clear answer, so it may have been made. Look at it again.`,
      );
    // A JSON patch's failed `test` operation is a 422 that names no field.
    const hasChanged =
      hasStatus(error, 404, 409) || (hasStatus(error, 422) && !error.details?.causes?.some(({ field }) => field));
    throw hasChanged ? new InputError(`${labelOf(object)} has changed since it was shown. Look at it again.`) : error;
  }
}
