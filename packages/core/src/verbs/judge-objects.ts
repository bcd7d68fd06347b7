import * as v from 'valibot';
import { Engine } from '../await/engine/engine.js';
import { settingsFrom, type WaitOptions, WaitOptionsSchema } from '../await/engine/options.js';
import type { Effect, Input } from '../await/engine/source.js';
import { prepareRules } from '../await/rules/prepare.js';
import { podsQuotedIn } from '../await/snapshot/quoted-pods.js';
import type { Snapshot } from '../await/snapshot/snapshot.js';
import { isHeapFull } from '../manifest/heap.js';
import { DUMP_LIMITS, tooMuchMemory } from '../manifest/limits.js';
import { Masker } from '../mask/masker.js';
import { isSecret } from '../mask/secret-fields.js';
import { secretsSeenBy } from '../mask/secret-variables.js';
import { declaredStatusOf, schemaInDefinition } from '../model/crd-schema.js';
import { InputError } from '../model/errors.js';
import { valueAt } from '../model/json.js';
import { timeOf } from '../model/kinds.js';
import type { Manifest } from '../model/manifest.js';
import {
  groupKindOf,
  groupOf,
  isBuiltIn,
  type KubeObject,
  keyOf,
  type Place,
  refOf,
  type TypeRef,
} from '../model/object.js';
import type { Report } from '../model/report.js';
import { callback, type Infer, optionalBoolean, optionalNumber, validateOptions } from '../model/validation.js';

const JudgeOptionsSchema = v.strictObject({
  ...WaitOptionsSchema.entries,
  /** The time from which ages are computed, in epoch milliseconds. Default: `savedAt`, or the newest timestamp if that is later. */
  now: optionalNumber,
  /** When the objects were saved, in epoch milliseconds. Default: now. */
  savedAt: optionalNumber,
  showSecrets: optionalBoolean,
  /** Which objects to report. Default: those that no other object here owns. */
  select: v.optional(callback<(object: KubeObject, isOwned: boolean) => boolean>()),
});

export interface JudgeOptions extends WaitOptions, Infer<typeof JudgeOptionsSchema> {}

/** Judges a saved state with no cluster. All the objects, events included, serve as evidence. */
export async function judgeObjects(manifests: readonly Manifest[], options: JudgeOptions = {}): Promise<Report> {
  validateOptions('judgeObjects', JudgeOptionsSchema, options);
  const { savedAt = Date.now(), showSecrets, select = (_, isOwned) => !isOwned, ...waitOptions } = options;
  const all = manifests.map((manifest) => ({ ...manifest, object: asCoreEvent(manifest.object) }));
  const objects = all.map(({ object }) => object);
  const now = options.now ?? objects.reduce((newest, object) => Math.max(newest, newestTimeIn(object)), savedAt);
  const uids = new Set(objects.map(({ metadata }) => metadata.uid).filter(Boolean));
  const chosen = all.filter(
    ({ object }) =>
      object.kind !== 'Event' &&
      select(object, object.metadata.ownerReferences?.some(({ uid }) => uids.has(uid)) ?? false),
  );
  if (chosen.length === 0) throw new InputError('the input holds no object to judge');
  await prepareRules(waitOptions, chosen);

  // That a kind or a namespace is absent says nothing about the cluster: it may not have been saved.
  const kinds = new Set(objects.map(groupKindOf));
  const namespaces = new Set([undefined, ...objects.map(({ metadata }) => metadata.namespace)]);
  const engine = new Engine(
    settingsFrom(waitOptions, 'once'),
    (need) =>
      kinds.has(groupKindOf(need)) && namespaces.has(need.namespace) ? 'read' : { refused: 'not in the input' },
    'saved',
  );
  const definitions = objects.filter(({ kind }) => kind === 'CustomResourceDefinition');
  for (const { batch, place } of batchesOf(all, chosen)) {
    for (let inputs = batch; inputs.length > 0; ) {
      if (all.length > BATCH_SIZE && isHeapFull()) throw tooMuchMemory(place, DUMP_LIMITS);
      const { events, effects } = engine.advance({ elapsedMs: 0, now, inputs });
      const last = events.at(-1);
      if (last?.kind === 'Report') return maskerFor(last, objects, engine.snapshot, showSecrets).outgoing(last);
      inputs = effects.flatMap((effect) => answer(effect, definitions));
    }
  }
  throw new Error('the engine asked for what a saved state cannot give');
}

/** The timestamps that are in the past when they are written, unlike a deletion's time or a certificate's expiry. */
const PAST_TIME =
  /^(creationTimestamp|last(Transition|Update|Probe|Observed|Heartbeat)Time|(first|last)Timestamp|eventTime|(started|finished)At|(start|completion)Time)$/;

function newestTimeIn(object: KubeObject): number {
  const newestIn = (value: unknown, name: string): number => {
    if (typeof value === 'string') return PAST_TIME.test(name) ? timeOf(value) : 0;
    if (typeof value !== 'object' || value === null) return 0;
    return Object.entries(value).reduce((newest, [key, each]) => Math.max(newest, newestIn(each, key)), 0);
  };
  const { creationTimestamp } = object.metadata;
  const { lastTimestamp, eventTime, series } = object;
  const status = isBuiltIn(object) ? object.status : { conditions: valueAt(object, 'status', 'conditions') };
  return newestIn({ creationTimestamp, lastTimestamp, eventTime, series, status }, '');
}

/** Masks the values of the saved Secrets, which are the only ones that can be known without a cluster. */
function maskerFor(report: Report, objects: readonly KubeObject[], snapshot: Snapshot, showSecrets?: boolean): Masker {
  const masker = new Masker({ showSecrets });
  for (const secret of objects.filter(isSecret)) masker.learn(secret);
  for (const each of report.objects) {
    masker.learnNames(snapshot.get(keyOf(each)));
    for (const pod of podsQuotedIn(each, snapshot)) {
      const secrets = secretsSeenBy(pod).flatMap((name) => {
        const secret = snapshot.get(
          keyOf({ apiVersion: 'v1', kind: 'Secret', namespace: pod.metadata.namespace, name }),
        );
        return secret?.data ? [[name, secret] as const] : [];
      });
      masker.learnReader(pod, new Map(secrets));
    }
  }
  return masker;
}

/** The engine holds all its work on a tick until the tick ends, so a large dump is given to it in several. */
const BATCH_SIZE = 2000;

interface Batch {
  readonly batch: readonly Input[];
  readonly place: Place | undefined;
}

/** Yields all the evidence, and then the targets. */
function* batchesOf(evidence: readonly Manifest[], targets: readonly Manifest[]): Generator<Batch> {
  for (let at = 0; at < evidence.length; at += BATCH_SIZE) {
    const part = evidence.slice(at, at + BATCH_SIZE);
    const batch = part.map(({ object }): Input => ({ type: 'put', feed: 'input', object, whole: true }));
    yield { batch, place: part[0]?.place };
  }
  for (let at = 0; at < targets.length; at += BATCH_SIZE) {
    const part = targets.slice(at, at + BATCH_SIZE);
    const batch = part.map(
      ({ object, place }): Input => ({ type: 'target', target: { ref: refOf(object), source: place } }),
    );
    if (at + BATCH_SIZE >= targets.length) batch.push({ type: 'sealed' });
    yield { batch, place: part[0]?.place };
  }
}

/** Answers what the engine asks for from the saved objects. */
function answer(effect: Effect, definitions: readonly KubeObject[]): readonly Input[] {
  if (effect.type === 'logs') return [{ type: 'logs', id: effect.need.id, run: effect.need.run }];
  if (effect.type !== 'schema') return [];
  const crd = definitions.find((definition) => defines(definition, effect.of));
  return [
    { type: 'schema', of: effect.of, declares: declaredStatusOf(crd && schemaInDefinition(crd, effect.of.apiVersion)) },
  ];
}

function defines(crd: KubeObject, { apiVersion, kind }: TypeRef): boolean {
  return valueAt(crd, 'spec', 'group') === groupOf(apiVersion) && valueAt(crd, 'spec', 'names', 'kind') === kind;
}

/** Converts an Event of `events.k8s.io` to the core API's form. */
function asCoreEvent(object: KubeObject): KubeObject {
  if (object.kind !== 'Event') return object;
  const {
    involvedObject = object.regarding ?? {},
    message = object.note,
    lastTimestamp = object.deprecatedLastTimestamp,
  } = object;
  return { ...object, apiVersion: 'v1', involvedObject, message, lastTimestamp };
}
