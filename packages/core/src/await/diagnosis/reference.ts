import { binaryKeysOf, keysOf } from '../../model/configuration.js';
import type { Finding } from '../../model/finding.js';
import { hintFor } from '../../model/hint.js';
import type { Pod } from '../../model/kinds.js';
import type { ObjectRef } from '../../model/object.js';
import { binaryKeyText } from '../links/requirements.js';
import type { Evidence } from '../snapshot/evidence.js';

const KINDS = { secret: 'Secret', configmap: 'ConfigMap', serviceaccount: 'ServiceAccount' } as const;
type Noun = keyof typeof KINDS;

interface ReferenceFinding extends Finding {
  /** The object could not be read, so only the cluster's message says that it is missing. */
  readonly isFromEventOnly: boolean;
}

/** Recognises a missing Secret, ConfigMap, ServiceAccount or key in a message from the kubelet or a controller. */
export function referenceFinding(
  text: string,
  namespace: string | undefined,
  evidence: Evidence,
  pod?: Pod,
): ReferenceFinding | undefined {
  // apimachinery `pkg/api/errors/errors.go`, as the kubelet and the ServiceAccount admission plugin pass it on
  const [, missingKind, missingName] = /\b(secret|configmap|serviceaccount)s? "([^"]+)" not found/.exec(text) ?? [];
  if (missingKind && missingName) {
    const kind = KINDS[missingKind as Noun];
    const exists = evidence.find({ apiVersion: 'v1', kind }, namespace, missingName);
    return withSeverity(Boolean(exists), {
      isFromEventOnly: exists === undefined,
      lacks: { apiVersion: 'v1', kind, namespace, name: missingName },
      reason: `Missing${kind}`,
      message: `${missingKind} "${missingName}" not found`,
      advice: 'Create it, or correct the name',
      hint: hintFor('get', `${kind}s`, { namespace }),
      graceKey: `${missingKind} ${missingName}`,
    });
  }

  // kubelet `kubelet_pods.go`
  const [, key, kind, name] = /couldn't find key (\S+) in (Secret|ConfigMap) (?:\S+\/)?(\S+)/.exec(text) ?? [];
  if (key && kind && name) return keyFinding({ apiVersion: 'v1', kind, namespace, name }, key, evidence, true);

  // `pkg/volume/secret/secret.go`, `pkg/volume/configmap/configmap.go`
  const [, volume, source, item] =
    /volume "([^"]+)".*references non-existent (secret|config) key: (\S+)/.exec(text) ?? [];
  if (!volume || !item) return undefined;
  const sourceKind = source === 'secret' ? 'Secret' : 'ConfigMap';
  const { secret, configMap } = pod?.spec?.volumes?.find((each) => each.name === volume) ?? {};
  const sourceName = secret?.secretName ?? configMap?.name;
  if (sourceName)
    return keyFinding({ apiVersion: 'v1', kind: sourceKind, namespace, name: sourceName }, item, evidence);
  // A projected volume has several sources, and the kubelet does not say which.
  return {
    reason: 'MissingKey',
    severity: 'stuck',
    isFromEventOnly: true,
    message: `the ${sourceKind} of volume "${volume}" has no key "${item}"`,
    advice: "Add the key, or correct the volume's items",
    hint: hintFor('get', `${sourceKind}s`, { namespace }),
    graceKey: `key ${volume} ${item}`,
  };
}

function keyFinding(ref: ObjectRef, key: string, evidence: Evidence, isVariable = false): ReferenceFinding {
  const { kind, namespace, name } = ref;
  const source = evidence.find(ref, namespace, name);
  const isBinary = isVariable && source && binaryKeysOf(source).includes(key);
  return withSeverity(Boolean(source && keysOf(source).includes(key) && !isBinary), {
    isFromEventOnly: source === undefined,
    lacks: ref,
    reason: 'MissingKey',
    message: `${kind} "${name}" has no key "${key}"`,
    advice: 'Add the key, or use one that it has',
    hint: hintFor('describe', kind, ref),
    graceKey: `key ${name} ${key}`,
    ...(isBinary && binaryKeyText(ref, key)),
  });
}

/**
 * Makes the finding `stuck`, or `slow` if the object or key exists now. Controllers back off for a minute or more, so
 * their error can outlast its cause.
 */
function withSeverity(existsNow: boolean, finding: Omit<ReferenceFinding, 'severity'>): ReferenceFinding {
  if (!existsNow) return { ...finding, severity: 'stuck' };
  return {
    ...finding,
    severity: 'slow',
    message: `${finding.message}; it exists now, and the next retry will find it`,
    advice: undefined,
  };
}
