import { stringOrEmpty } from '../../../../model/conditions.js';
import { isMap, valueAt } from '../../../../model/json.js';
import { currentConditions, isStale } from '../read-conditions.js';
import { conditionReading, fieldReading, messageOf, type Reading, type StatusHealth, worstOf } from '../reading.js';
import { type CustomResource, mapsOf } from '../resource.js';

/**
 * Reads an error from Istio's analysis, if that is on. A level is a name or a number (istio/api,
 * analysis/v1alpha1/message.proto).
 */
export function analysisError({ status }: CustomResource): Reading | undefined {
  const error = mapsOf(status.validationMessages).find(
    ({ level }) => level === 3 || /^error$/i.test(stringOrEmpty(level)),
  );
  if (!error) return undefined;
  const about = [valueAt(error, 'type', 'code'), valueAt(error, 'type', 'name'), error.message, error.documentationUrl];
  return {
    health: 'error',
    text: `Istio's analysis found an error: ${about.map(stringOrEmpty).filter(Boolean).join(' ')}`,
  };
}

/**
 * Reads a failed cert-manager issuance. Ready stays true while the old certificate is valid, and the Issuing condition
 * takes its reason from the request.
 */
export function failedIssuance({ status, generation }: CustomResource): Reading | undefined {
  const issuing = currentConditions(status).find(({ type }) => type === 'Issuing');
  const hasFailed = issuing?.status === 'False' && issuing.reason !== 'Issued' && !isStale(issuing, generation);
  return hasFailed ? conditionReading('error', issuing) : undefined;
}

const GLOO_STATES: readonly (readonly [string, StatusHealth])[] = [
  ['Pending', 'progressing'],
  ['Accepted', 'ready'],
  ['Rejected', 'error'],
  ['Warning', 'error'],
];

/** Reads Gloo's state, which is a name or a number, and is either at the top level or given for each installation. */
export function glooState({ status }: CustomResource): Reading | undefined {
  const reports = isMap(status.statuses) ? Object.values(status.statuses).filter(isMap) : [status];
  const readings = reports.map((report) => {
    const found = GLOO_STATES.find(([name], number) => report.state === name || report.state === number);
    return found && fieldReading(found[1], 'state', found[0], report);
  });
  return readings.includes(undefined) ? undefined : worstOf(readings);
}

/**
 * Reads a logging-operator flow or output. It is `active` only while something uses it, so being inactive is not an
 * error.
 */
export function loggingProblems({ status }: CustomResource): Reading | undefined {
  const problem = messageOf(status.problems);
  if (problem) return { health: 'error', text: `problems: ${problem}` };
  return status.active === undefined ? undefined : { health: 'ready', text: 'its controller found no problem' };
}
