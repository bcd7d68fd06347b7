// Finds a missing class, Gateway or certificate that an Ingress or route refers to.

import { conditionOf } from '../../model/conditions.js';
import { keysOf } from '../../model/configuration.js';
import { GATEWAY, INGRESS, INGRESS_CLASS, isKind, SECRET } from '../../model/kinds.js';
import { type KubeObject, labelOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { itemsAt, referencesOf } from '../../model/references.js';
import { listText } from '../../model/text.js';
import { findReferenced, type Lookup, missingObject, viaReference } from './lookup.js';

/** GKE's built-in controller serves these classes, which have no IngressClass object. */
const CLASSES_WITHOUT_OBJECT = /^gce(-|$)/;

/** The faults of an Ingress, route or Gateway that keep traffic from entering. */
export function entryFaults(object: KubeObject, lookup: Lookup): readonly PreflightFinding[] {
  if (!isKind(object, INGRESS)) return gatewayFaults(object, lookup);
  return [ingressClassFault(object, lookup) ?? [], certificateFaults(object, lookup)].flat();
}

export function ingressClassFault(ingress: KubeObject, lookup: Lookup): PreflightFinding | undefined {
  const reference = referencesOf(ingress).find(({ ref }) => ref.kind === INGRESS_CLASS.kind);
  const isServed = itemsAt(ingress, [], 'status', 'loadBalancer', 'ingress').length > 0;
  if (!reference || isServed || CLASSES_WITHOUT_OBJECT.test(reference.ref.name)) return undefined;
  // Controllers still honour the older annotation.
  if (ingress.metadata.annotations?.['kubernetes.io/ingress.class']) return undefined;
  const names = lookup.select(INGRESS_CLASS, undefined, '')?.map(({ metadata }) => metadata.name);
  if (!names || names.includes(reference.ref.name)) return undefined;
  const fault = missingObject('MissingIngressClass', reference.ref, reference.at);
  if (names.length > 0)
    return {
      ...fault,
      message: `${fault.message}; the cluster has ${listText(names.sort(), 5)}`,
      advice: 'Correct the name, or install its controller',
    };
  // This may be intended: a controller can match on the class name alone, and need not publish an address.
  return {
    ...fault,
    message: `${fault.message}, and the cluster has no other`,
    advice: 'Install an ingress controller',
    mayBeIntended: true,
  };
}

/** Matches annotations with which a controller issues the certificate, gets it elsewhere, or leaves TLS to the pod. */
const PROVIDES_CERTIFICATE = /cert|acme|passthrough|^alb\./;

/** Finds the TLS Secrets of an Ingress or Gateway that are missing or have no certificate. */
function certificateFaults(object: KubeObject, lookup: Lookup): readonly PreflightFinding[] {
  const provider = Object.keys(object.metadata.annotations ?? {}).find((key) => PROVIDES_CERTIFICATE.test(key));
  return referencesOf(object).flatMap(({ ref, at }): PreflightFinding | [] => {
    const secret = ref.kind === SECRET.kind ? findReferenced(ref, lookup) : undefined;
    const keys = secret ? keysOf(secret) : [];
    if (secret !== null && (keys.length === 0 || keys.includes('tls.crt'))) return [];
    const note = provider ? `; with ${provider}, it may come later or not be needed` : '';
    return {
      ...missingObject(secret ? 'MissingKey' : 'MissingSecret', ref, at),
      severity: 'slow',
      message: `its TLS secret "${ref.name}" ${secret ? 'has no tls.crt' : 'does not exist'}${note}`,
      ...(secret && { advice: 'Create it with kubectl create secret tls' }),
      mayBeIntended: provider !== undefined || secret !== null,
    };
  });
}

/** For a route, checks its Gateways and what they need. For a Gateway, checks its class and certificates. */
function gatewayFaults(object: KubeObject, lookup: Lookup): readonly PreflightFinding[] {
  const own = referencesOf(object).flatMap(({ ref, at }): readonly PreflightFinding[] => {
    const target = ref.kind === SECRET.kind ? undefined : findReferenced(ref, lookup);
    if (target === null) {
      const fault = missingObject(ref.kind === GATEWAY.kind ? 'MissingGateway' : 'MissingGatewayClass', ref, at);
      const isElsewhere = ref.namespace && ref.namespace !== object.metadata.namespace;
      return [isElsewhere ? { ...fault, message: `${fault.message} in namespace "${ref.namespace}"` } : fault];
    }
    if (!target || !isKind(target, GATEWAY) || conditionOf(target, 'Programmed', 'True')) return [];
    return gatewayFaults(target, lookup).map((fault) => ({
      ...viaReference(ref, at, fault),
      message: `${labelOf(ref)}: ${fault.message}`,
    }));
  });
  return [...own, ...certificateFaults(object, lookup)];
}
