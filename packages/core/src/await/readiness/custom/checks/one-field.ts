import { textOf } from '../../../../model/conditions.js';
import { isMap, valueAt } from '../../../../model/json.js';
import { isStale, presentConditions } from '../read-conditions.js';
import { type CustomResource, mapsOf } from '../resource.js';
import { conditionSign, fieldSign, gravest, proseOf, type Sign, type Tone } from '../sign.js';

/** Istio's analysis, where it is on. A level is a name or its number (istio/api, analysis/v1alpha1/message.proto). */
export function analysisError({ status }: CustomResource): Sign | undefined {
  const error = mapsOf(status.validationMessages).find(({ level }) => level === 3 || /^error$/i.test(textOf(level)));
  if (!error) return undefined;
  const about = [valueAt(error, 'type', 'code'), valueAt(error, 'type', 'name'), error.message, error.documentationUrl];
  return { tone: 'trouble', text: `Istio's analysis found an error: ${about.map(textOf).filter(Boolean).join(' ')}` };
}

/** A failed issuance leaves Ready true while the old certificate lasts, and its reason is the request's own. */
export function failedIssuance({ status, generation }: CustomResource): Sign | undefined {
  const issuing = presentConditions(status).find(({ type }) => type === 'Issuing');
  const hasFailed = issuing?.status === 'False' && issuing.reason !== 'Issued' && !isStale(issuing, generation);
  return hasFailed ? conditionSign('trouble', issuing) : undefined;
}

const GLOO_STATES: readonly (readonly [string, Tone])[] = [
  ['Pending', 'busy'],
  ['Accepted', 'good'],
  ['Rejected', 'trouble'],
  ['Warning', 'trouble'],
];

/** Gloo writes a state by name or by number, either at the top or once for each of its installations. */
export function glooState({ status }: CustomResource): Sign | undefined {
  const reports = isMap(status.statuses) ? Object.values(status.statuses).filter(isMap) : [status];
  const signs = reports.map((report) => {
    const found = GLOO_STATES.find(([name], number) => report.state === name || report.state === number);
    return found && fieldSign(found[1], 'state', found[0], report);
  });
  return signs.includes(undefined) ? undefined : gravest(signs);
}

/** A flow or output is `active` only while something uses it, so that alone is no fault. */
export function loggingProblems({ status }: CustomResource): Sign | undefined {
  const problem = proseOf(status.problems);
  if (problem) return { tone: 'trouble', text: `problems: ${problem}` };
  return status.active === undefined ? undefined : { tone: 'good', text: 'its controller found no problem' };
}
