import type { Finding } from '../../model/finding.js';
import { DAEMON_SET, isKind, STATEFUL_SET, timeOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { hasObserved } from '../readiness/verdict.js';

type Explanation = Pick<Finding, 'reason' | 'severity' | 'message' | 'advice'>;

const TOO_LONG = { reason: 'NameTooLong', severity: 'stuck' } as const;
/**
 * A revision's name is the set's name, a dash and a hash of up to ten characters, and must fit in a label's 63
 * (`controller/history/controller_history.go`).
 */
const LONGEST_STATEFUL_SET_NAME = 52;
/**
 * A DaemonSet's revisions are named the same way, but need only fit a name's 253 characters
 * (`controller/daemon/update.go`).
 */
const LONGEST_DAEMON_SET_NAME = 242;

/**
 * Explains the rejection of a label, host name or name that is too long because it was derived from the workload's
 * name.
 */
export function refusedForLongName(text: string, workload: KubeObject): Explanation | undefined {
  const { name } = workload.metadata;
  // apimachinery `pkg/util/validation/validation.go`, and `pkg/api/validate/content/errors.go` in bytes
  const faults = text.matchAll(/([\w.]+): Invalid value: "([^"]+)": must be no more than (\d+) (?:characters|bytes)/g);
  const [longest] = Array.from(faults, ([, field = '', value = '', limit]) => ({ field, value, limit: Number(limit) }))
    .filter(({ value }) => value === name || value.startsWith(`${name}-`))
    // A value that appears literally in the spec was not derived from the name, even if it starts with the name.
    .filter(({ value }) => value === name || !JSON.stringify(workload.spec).includes(`"${value}"`))
    .sort((a, b) => b.value.length - a.value.length);
  if (!longest) return undefined;
  const { field, value, limit } = longest;
  const isSet = isKind(workload, STATEFUL_SET);
  const room = Math.min(limit - (value.length - name.length), isSet ? LONGEST_STATEFUL_SET_NAME : limit);
  const claims = isSet && workload.spec?.volumeClaimTemplates?.length ? '\nA new name gets new, empty claims.' : '';
  return {
    ...TOO_LONG,
    message: `"${value}" is made from its name for ${field}, which allows ${limit} characters${claims}`,
    advice: renameWithin(room),
  };
}

/**
 * Reports a DaemonSet whose name is too long for its revisions. It gets no status and no event, only a controller log
 * line.
 */
export function unnameableRevision(workload: KubeObject): Finding | undefined {
  const { metadata } = workload;
  if (metadata.name.length <= LONGEST_DAEMON_SET_NAME || !isKind(workload, DAEMON_SET)) return undefined;
  if (hasObserved(workload.status, metadata)) return undefined;
  return {
    ...TOO_LONG,
    message: 'its revisions are named after it with a hash, which must fit in 253 characters',
    advice: renameWithin(LONGEST_DAEMON_SET_NAME),
    since: timeOf(metadata.creationTimestamp),
  };
}

function renameWithin(length: number): string {
  return `Deploy it under a name of at most ${length} characters, and delete this one`;
}

/** Explains a sandbox that the kubelet cannot create because a name is too long. */
export function sandboxFailedForLongName(text: string): Explanation | undefined {
  // kubelet `util/util.go`
  const [, limit, length] = /FQDN \S+ is too long \((\d+) characters is the max, (\d+)/.exec(text) ?? [];
  if (limit && length) {
    return {
      ...TOO_LONG,
      message: `the pod's full host name has ${length} characters, and may have ${limit}`,
      advice: 'Remove setHostnameAsFQDN, or shorten the name or subdomain',
    };
  }
  // kubelet `kuberuntime/kuberuntime_sandbox.go`, which names the folder NAMESPACE_POD_UID
  if (!/mkdir \S+\/pods\/\S+: file name too long/.test(text)) return undefined;
  return { ...TOO_LONG, message: "the pod's name is too long for the folder of its logs", advice: 'Shorten the name' };
}
