import type { NextStep } from '../../await/inspect/next-step.js';
import { builtinByType } from '../../cluster/builtin-resources.js';
import type { Cluster, Resource } from '../../cluster/cluster.js';
import { endpointOf } from '../../cluster/objects.js';
import { hasStatus, InputError } from '../../model/errors.js';
import { labelOf } from '../../model/object.js';
import { GO_BACK_MANAGER } from '../ownership/managers.js';

/** As `kubectl rollout restart` writes, so that the two do not compete for the annotation. */
const RESTART_MANAGER = 'kubectl-rollout';
const PATIENCE_MS = 15_000;

/** Makes the step's one write, unless its object has been replaced or changed since the step was worked out. */
export async function takeStep(
  { api }: Cluster,
  { action, object, uid, generation, template }: NextStep,
): Promise<void> {
  const endpoint = endpointOf(api, builtinByType(object) as Resource, object, {
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const operations = [
    { op: 'test', path: '/metadata/uid', value: uid },
    { op: 'test', path: '/metadata/generation', value: generation },
    { op: 'replace', path: '/spec/template', value: template },
  ];
  try {
    if (action === 'deletePod') await endpoint.remove(uid, { inBackground: true });
    else await endpoint.patch(operations, { manager: action === 'restart' ? RESTART_MANAGER : GO_BACK_MANAGER });
  } catch (error) {
    // A failed test is a 422 that names no field.
    const hasChanged =
      hasStatus(error, 404, 409) || (hasStatus(error, 422) && !error.details?.causes?.some(({ field }) => field));
    throw hasChanged ? new InputError(`${labelOf(object)} has changed since it was shown. Look at it again.`) : error;
  }
}
