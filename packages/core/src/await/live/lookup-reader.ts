import { builtinByType } from '../../cluster/builtin-resources.js';
import type { Api, Resource } from '../../cluster/cluster.js';
import { pathOf } from '../../cluster/paths.js';
import type { RevisionEntry } from '../../deploy/record/record.js';
import { isGoodRevision, restorableRevisions } from '../../deploy/record/revisions.js';
import { ReleaseStore } from '../../deploy/record/store.js';
import type { Masker } from '../../mask/masker.js';
import { type KeyChange, keyChanges } from '../../model/key-changes.js';
import { type PodTemplate, templateOf, timeOf } from '../../model/kinds.js';
import { groupOf, type KubeObject } from '../../model/object.js';
import type { StoredTemplate } from '../snapshot/lookups.js';
import type { Need } from '../snapshot/need.js';

/** A release may keep hundreds of revisions, and each takes a request. The last good one is read even if it is older. */
const MAX_REVISIONS = 10;

/** By `KIND/NAMESPACE/NAME`. */
type Templates = ReadonlyMap<string, PodTemplate | undefined>;

/** Reads what a lookup asks for. It returns only the answer, never a release's manifests or a Secret's values. */
export class LookupReader {
  readonly #api: Api;
  readonly #masker: Masker;
  /** By release: the reads that have yet to be sent, which any member may still join. */
  readonly #unsent = new Map<string, Promise<readonly RevisionEntry[] | undefined>>();
  /** By the ID of stored manifests, which never change. */
  readonly #templates = new Map<string, Promise<Templates>>();

  constructor(api: Api, masker: Masker) {
    this.#api = api;
    this.#masker = masker;
  }

  async history(need: Need, signal: AbortSignal): Promise<readonly StoredTemplate[] | undefined> {
    const [namespace = '', release = '', kind, name] = need.name?.split('/') ?? [];
    const store = new ReleaseStore(this.#api, { namespace, name: release });
    const revisions = await this.#revisionsIn(store, signal);
    if (!revisions) return undefined;
    const good = restorableRevisions(revisions).filter(isGoodRevision);
    const wanted = revisions.filter((each, index) => index >= revisions.length - MAX_REVISIONS || each === good.at(-1));
    return Promise.all(
      wanted.map(async (entry) => ({
        revision: entry.revision,
        startedAt: timeOf(entry.startedAt),
        isGood: good.includes(entry),
        template: (await this.#templatesOf(entry, store, signal))?.get(`${kind}/${need.namespace}/${name}`),
      })),
    );
  }

  async keys({ namespace, name: question = '' }: Need, signal: AbortSignal): Promise<readonly KeyChange[]> {
    const [kind = '', oldName, newName] = question.split('/');
    const resource = builtinByType({ apiVersion: 'v1', kind }) as Resource;
    const get = async (name: string | undefined): Promise<KubeObject> => {
      const object = await this.#api.json<KubeObject>({ path: pathOf(resource, namespace, name), signal });
      if (kind === 'Secret') this.#masker.learn(object);
      return object;
    };
    return keyChanges(...(await Promise.all([get(oldName), get(newName)])));
  }

  #revisionsIn(store: ReleaseStore, signal: AbortSignal): Promise<readonly RevisionEntry[] | undefined> {
    const title = `${store.address.namespace}/${store.address.name}`;
    const revisions =
      this.#unsent.get(title) ??
      new Promise(setImmediate).then(async () => {
        this.#unsent.delete(title);
        return (await store.read(signal))?.revisions;
      });
    this.#unsent.set(title, revisions);
    return revisions;
  }

  #templatesOf(entry: RevisionEntry, store: ReleaseStore, signal: AbortSignal): Promise<Templates> | undefined {
    const id = entry.content?.id;
    if (!id) return undefined;
    const read = async (): Promise<Templates> => {
      const manifests = (await store.manifestsOf(entry, signal)) ?? [];
      const workloads = manifests.filter(({ apiVersion }) => groupOf(apiVersion) === 'apps');
      return new Map(
        workloads.map((each) => {
          const { namespace = store.address.namespace, name } = each.metadata;
          return [`${each.kind}/${namespace}/${name}`, templateOf(each)];
        }),
      );
    };
    const templates = this.#templates.get(id) ?? read();
    this.#templates.set(id, templates);
    templates.catch(() => this.#templates.delete(id));
    return templates;
  }
}
