import { describe, hintFor } from '../../model/hint.js';
import { imageAddressOf } from '../../model/image-name.js';
import { containersOf, controllerOf, SECRET, SERVICE_ACCOUNT } from '../../model/kinds.js';
import { labelOf, refOf } from '../../model/object.js';
import { sentenceOf } from '../../model/text.js';
import { pullSecretFault, pullSecretsOf } from '../links/pull-secrets.js';
import type { PodContext } from './pod-context.js';
import type { Link, PodFinding } from './pod-finding.js';

/** Why the pod had no login that the registry accepts. A node may have logins of its own, which cannot be seen. */
export function pullLink({ container }: PodFinding, { pod, rollout, evidence }: PodContext): Link | undefined {
  const image = imageAddressOf(containersOf(pod).find(({ name }) => name === container)?.image ?? '');
  const own = pullSecretsOf(pod);
  const faults = own.map((reference) => pullSecretFault(reference, image, evidence));
  const usable = own.find(({ ref }, index) => !faults[index] && evidence.find(SECRET, ref.namespace, ref.name, true));
  if (usable)
    return {
      message: `its pull secret "${usable.ref.name}" has a login for ${image?.registry}, so that is wrong, has expired or may not read this image`,
      advice: "Check the image's name, and renew the login",
      path: [usable.ref],
    };
  const account = evidence.find(SERVICE_ACCOUNT, pod.metadata.namespace, pod.spec?.serviceAccountName ?? 'default');
  const ofAccount = account ? pullSecretsOf(account) : [];
  const namesItsOwn = pullSecretsOf(rollout.workload).length > 0;
  // A pod is given its account's pull Secrets only when it is created, and only if it names none itself
  // (`plugin/pkg/admission/serviceaccount/admission.go`).
  const unused = ofAccount.find(
    (each) => !own.some(({ ref }) => ref.name === each.ref.name) && !pullSecretFault(each, image, evidence),
  );
  const found = faults.filter((fault) => fault !== undefined);
  const lines = found.map(({ message }) => sentenceOf(message));
  if (account && unused) {
    const why = namesItsOwn ? 'a pod that names its own gets none of those' : 'this pod was created before that';
    return {
      message: [...lines, `${labelOf(refOf(account))} has the pull secret "${unused.ref.name}", but ${why}`].join('\n'),
      advice: namesItsOwn ? "Add it to the pod's imagePullSecrets" : 'Delete the pod, so that its successor gets it',
      hint: namesItsOwn || !controllerOf(pod) ? describe(pod) : hintFor('delete', 'pod', pod.metadata),
      path: [refOf(account), unused.ref],
    };
  }
  if (found[0]) {
    const way = account && !namesItsOwn ? [refOf(account)] : [];
    return { ...found[0], message: lines.join('\n'), path: [...way, ...(found[0].path ?? [])] };
  }
  return account && own.length === 0
    ? { message: `neither the pod nor ${labelOf(refOf(account))} names a pull secret` }
    : undefined;
}
