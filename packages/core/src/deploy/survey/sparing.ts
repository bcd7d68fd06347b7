import { builtinByType } from '../../cluster/builtin-resources.js';
import type { Resource } from '../../cluster/cluster.js';
import { listAll } from '../../cluster/list.js';
import { hasStatus, InputError } from '../../model/errors.js';
import { holdsData, keepMarkerOf } from '../../model/keep.js';
import { controllerOf, isKind, POD, type Pod, STATEFUL_SET } from '../../model/kinds.js';
import { type Membership, marksOf } from '../../model/membership.js';
import { groupKindOf, type KubeObject, keyOf, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import { isLive } from '../../model/pod.js';
import { referencesOf } from '../../model/references.js';
import type { KeptObject } from '../../model/report.js';
import { count } from '../../model/text.js';
import { revertingTool } from '../ownership/managers.js';
import type { Run } from './access.js';
import { claimsGoingWith, listClaims } from './claims.js';
import { protectedContentOf } from './contents.js';
import { otherOwnerOf, withoutOwnMetadata } from './membership.js';

export const PODS = builtinByType(POD) as Resource;

export function kept(ref: ObjectRef, reason: string, message: string): KeptObject {
  const { apiVersion, kind, namespace, name } = ref;
  return { apiVersion, kind, ...(namespace && { namespace }), name, reason, message };
}

/** Why an object that was ours no longer is. */
export function whyNotOurs(live: KubeObject, membership: Membership | undefined): string | undefined {
  const owner = otherOwnerOf(live, membership);
  if (owner) return `it now belongs to ${owner}`;
  if (membership && marksOf(live).id !== membership.id) return "it does not have the release's label";
  const controller = controllerOf(live);
  return controller && `it now belongs to ${labelOf(controller)}`;
}

interface Rules {
  readonly membership: Membership | undefined;
  readonly deletesData: boolean;
  /** Whether a pod will still be there when the time comes. Default: any that is there now. */
  readonly stays?: (pod: Pod, uses: string) => boolean;
}

/** The rules that save an object from deletion. Its lists are read once, so make a new one to look again. */
export class Sparing {
  readonly #run: Run;
  readonly #rules: Rules;
  readonly #claims = new Map<string | undefined, Promise<readonly KubeObject[]>>();
  readonly #users = new Map<string | undefined, Promise<ReadonlyMap<string, readonly Pod[]>>>();

  constructor(run: Run, rules: Rules) {
    this.#run = run;
    this.#rules = rules;
  }

  async whyKept(live: KubeObject): Promise<KeptObject | undefined> {
    const { membership, deletesData } = this.#rules;
    const ref = refOf(live);
    const stranger = whyNotOurs(live, membership);
    if (stranger) return kept(ref, 'NotOurs', stranger);
    const marker = keepMarkerOf(live);
    if (marker) return kept(ref, 'KeepMarker', `it is marked with ${marker}`);
    const tool = revertingTool(withoutOwnMetadata(live));
    if (tool) return kept(ref, 'KeepMarker', `${tool} manages it too`);
    if (holdsData(live) && !deletesData) return kept(ref, 'Data', 'it may hold data; --prune-data deletes it');
    try {
      return (
        (await this.#whyInUse(live)) ??
        (await (deletesData ? this.#whyItHoldsOthers(live) : this.#whyItHoldsClaims(live)))
      );
    } catch (error) {
      if (error instanceof InputError) return kept(ref, 'Unknown', error.message);
      if (hasStatus(error, 403))
        return kept(ref, 'Unknown', `whether anything needs it is not known: ${error.message}`);
      throw error;
    }
  }

  async #whyInUse(live: KubeObject): Promise<KeptObject | undefined> {
    if (!/^(ConfigMap|Secret)$/.test(groupKindOf(live))) return undefined;
    const [key, { namespace }] = [keyOf(refOf(live)), live.metadata];
    if (!this.#users.has(namespace)) this.#users.set(namespace, this.#readUsers(namespace));
    const users = (await this.#users.get(namespace))?.get(key) ?? [];
    const [first, ...more] = users.filter((pod) => this.#rules.stays?.(pod, key) ?? true);
    const who = `pod/${first?.metadata.name}${more.length > 0 ? ` and ${count(more.length, 'other')} still use` : ' still uses'}`;
    return first && kept(refOf(live), 'InUse', `${who} it, so it is left to a later run`);
  }

  async #readUsers(namespace: string | undefined): Promise<ReadonlyMap<string, readonly Pod[]>> {
    const users = new Map<string, Pod[]>();
    // Only the metadata is held on to, since a namespace may have thousands of pods.
    const shape = (pod: KubeObject): KubeObject => {
      const { name, labels, ownerReferences } = pod.metadata;
      const brief = { ...POD, metadata: { name, namespace, labels, ownerReferences } };
      for (const key of isLive(pod as Pod) ? referencesOf(pod) : []) {
        if (!users.has(key)) users.set(key, []);
        users.get(key)?.push(brief as Pod);
      }
      return brief;
    };
    await listAll(this.#run.cluster.api, { resource: PODS, namespace }, { signal: this.#run.options.signal, shape });
    return users;
  }

  async #whyItHoldsOthers(live: KubeObject): Promise<KeptObject | undefined> {
    const content = await protectedContentOf(live, this.#rules.membership, this.#run);
    return content && kept(refOf(live), 'Data', `${labelOf(refOf(content))} would go with it`);
  }

  async #whyItHoldsClaims(live: KubeObject): Promise<KeptObject | undefined> {
    const { api, discovery } = this.#run.cluster;
    const reach = { api, discovery, signal: this.#run.options.signal };
    const { namespace, uid } = live.metadata;
    if (!this.#claims.has(namespace)) this.#claims.set(namespace, listClaims(reach, namespace));
    const claims = await claimsGoingWith(reach, live, this.#claims.get(namespace));
    // A StatefulSet is made to let go of its own.
    const claim = claims.find(
      ({ metadata }) => !(isKind(live, STATEFUL_SET) && metadata.ownerReferences?.some((owner) => owner.uid === uid)),
    );
    return claim && kept(refOf(live), 'Data', `${labelOf(refOf(claim))} would go with it; --prune-data deletes both`);
  }
}
