import { Masker } from '../../mask/masker.js';
import { isSecret } from '../../mask/secret-fields.js';
import { type JsonMap, valueAt } from '../../model/json.js';
import { containersOf, isKind, POD } from '../../model/kinds.js';
import { groupKindOf, type KubeObject } from '../../model/object.js';
import { registriesOf } from '../../model/pull-secret.js';
import type { ContainerStatus } from '../../model/slim-pod.js';
import { mayBeLogTail } from '../diagnosis/termination.js';
import type { Settings } from '../engine/options.js';
import type { Input, Tick } from '../engine/source.js';
import type { Target } from '../engine/target.js';
import { KEEP, mapStrings, type StringHandlers } from './allow-list.js';
import { INPUT_FIELDS } from './kept/inputs.js';
import { allowListOf } from './kept/objects.js';
import { type Hash, MessageRedactor } from './messages.js';
import { type RuleReads, ruleReadsOf, rulesInAnnotations, rulesInOptions } from './rule-reads.js';

/** The value in a condition such as `jsonpath={.data.key}=VALUE`. */
const AWAITED_DATA = /(?<=^jsonpath='?\{?\.?(?:binary)?data\b[^=]*=).+/is;

/** Turns a run into what its recording may hold: the allow-list in `kept/`, and a hash for every other string. */
export class Redactor {
  /** A value that the user awaits in a Secret is hashed like the Secret's own, so it still matches. */
  readonly settings: Settings;
  readonly #hash: Hash;
  readonly #masker: Masker;
  readonly #messages: MessageRedactor;
  readonly #reads: RuleReads;
  readonly #awaited = new Set<string>();
  readonly #selectedLabels = new Set<string>();
  #objectsLearnt = 0;

  constructor(settings: Settings, hash: Hash, masker = new Masker()) {
    this.#hash = hash;
    this.#masker = masker;
    this.#messages = new MessageRedactor(masker, hash);
    const hashAwaited = (text: string): string => {
      const value = text.replace(/^(["'])(.*)\1$/s, '$2').trim();
      this.#awaited.add(value);
      this.#messages.hide(value, { withParts: false });
      return text.replace(value, hash);
    };
    this.settings = { ...settings, for: settings.for?.map((each) => each.replace(AWAITED_DATA, hashAwaited)) };
    this.#reads = ruleReadsOf(rulesInOptions(this.settings));
  }

  tick(tick: Tick): Tick {
    // A message may come before the object that it quotes.
    for (const input of tick.inputs) this.#learn(input);
    return { ...tick, inputs: tick.inputs.map((input) => this.#input(input)) };
  }

  /** Redacts a warning or an error of the run. */
  text(text: string): string {
    this.#learnFromMasker();
    return this.#messages.masked(this.#messages.withoutSecrets(text));
  }

  #learn(input: Input): void {
    const selector = input.type === 'commandScope' ? input.scope.labels : valueAt(input, input.type, 'labels');
    if (typeof selector === 'string') for (const word of selector.split(/[^\w./-]+/)) this.#selectedLabels.add(word);
    if (input.type === 'target') this.#learnFrom(objectWritten(input.target));
    for (const object of objectsIn(input)) {
      if (isSecret(object) && object.data) this.#masker.learn(object);
      this.#learnFrom(object);
    }
    this.#learnFromMasker();
  }

  /** `apply` knows objects that the engine never sees, such as one that was refused. */
  #learnFromMasker(): void {
    const { objects } = this.#masker;
    for (const object of objects.slice(this.#objectsLearnt)) if (!isSecret(object)) this.#learnFrom(object);
    this.#objectsLearnt = objects.length;
  }

  #learnFrom(object: KubeObject): void {
    // A CRD's spec is mostly documentation. Hiding its words would hide them in every message.
    if (groupKindOf(object) === 'CustomResourceDefinition.apiextensions.k8s.io') return;
    const { managedFields: _, ...metadata } = object.metadata;
    mapStrings({ ...object, metadata }, allowListOf(object), {
      kept: (text) => this.#messages.allow(text),
      message: String,
      other: (text, path) => {
        if (this.#reads(text, path)) this.#messages.allow(text);
        else if (path[0] !== 'status') this.#messages.hide(text, { withParts: path[0] === 'spec' });
        return text;
      },
    });
  }

  #input(input: Input): Input {
    const handlers = { kept: String, message: (text: string) => this.text(text), other: this.#hash };
    const kept = <Kind extends Input>(rest: Kind): Kind =>
      mapStrings(rest, { type: KEEP, ...INPUT_FIELDS[input.type] }, handlers) as unknown as Kind;
    switch (input.type) {
      case 'list':
        return { ...kept({ ...input, objects: [] }), objects: input.objects.map((object) => this.#object(object)) };
      case 'put':
      case 'remove': {
        const { object, ...rest } = input;
        return { ...kept(rest as typeof input), object: this.#object(object) };
      }
      case 'logs':
        return {
          ...kept({ ...input, lines: [] }),
          lines: input.lines?.map((line) =>
            this.#masker.stored(this.#messages.withoutHashed(this.#messages.withoutSecrets(line))),
          ),
        };
      case 'target': {
        const { target } = kept(input);
        if (!target.written) return { ...input, target };
        const object = this.#object(objectWritten(input.target));
        const template = target.written.template && templateWritten(object);
        const written = { ...target.written, template, status: object.status };
        return { ...input, target: { ...target, written } };
      }
      default:
        return kept(input);
    }
  }

  #object(object: KubeObject): KubeObject {
    const ownRules = rulesInAnnotations(object);
    const ownReads = ownRules.length > 0 ? ruleReadsOf(ownRules) : undefined;
    const isNeeded: RuleReads = (text, path) =>
      this.#reads(text, path) ||
      // An annotation's rule is for one object, and its template must stay comparable with those of others.
      (ownReads?.(text, path) === true && !path.includes('template')) ||
      (path[0] === 'metadata' && path[1] === 'labels' && this.#selectedLabels.has(path[2] ?? ''));
    const handlers: StringHandlers = {
      kept: String,
      message: (text) => this.#messages.masked(text),
      other: (text, path) =>
        isNeeded(text, path) ? text : this.#hash(this.#awaited.has(text.trim()) ? text.trim() : text),
    };
    return mapStrings(withRegistries(withoutLogTails(object)), allowListOf(object), handlers) as KubeObject;
  }
}

function withRegistries(object: KubeObject): KubeObject {
  const registries = isSecret(object) ? registriesOf(object) : undefined;
  return registries ? { ...object, registries } : object;
}

/** Drops termination messages that may be the end of a log, since a replay would show their hash as a log line. */
function withoutLogTails(object: KubeObject): KubeObject {
  if (!isKind(object, POD) || !object.status) return object;
  const withoutTails = (status: ContainerStatus): ContainerStatus => {
    const spec = containersOf(object).find(({ name }) => name === status.name);
    const withoutTail = (state: ContainerStatus['state']): ContainerStatus['state'] =>
      spec && state?.terminated && mayBeLogTail(spec, state.terminated)
        ? { terminated: { ...state.terminated, message: undefined } }
        : state;
    return { ...status, state: withoutTail(status.state), lastState: withoutTail(status.lastState) };
  };
  const { initContainerStatuses, containerStatuses } = object.status;
  const statuses = {
    initContainerStatuses: initContainerStatuses?.map(withoutTails),
    containerStatuses: containerStatuses?.map(withoutTails),
  };
  return { ...object, status: { ...object.status, ...statuses } };
}

function objectsIn(input: Input): readonly KubeObject[] {
  if (input.type === 'list') return input.objects;
  return input.type === 'put' || input.type === 'remove' ? [input.object] : [];
}

/** What `apply` wrote, in the shape of the live object, so that the two are hashed alike. */
function objectWritten({ ref: { apiVersion, kind, name }, written }: Target): KubeObject {
  const template = written?.template;
  const spec =
    kind === 'Pod' ? template?.spec : kind === 'CronJob' ? { jobTemplate: { spec: { template } } } : { template };
  return { apiVersion, kind, metadata: { name }, spec, status: written?.status };
}

/** Takes the template back out of an object that `objectWritten` made. */
function templateWritten({ kind, spec }: KubeObject): JsonMap {
  if (kind === 'Pod') return { spec } as JsonMap;
  return (valueAt(spec, 'template') ?? valueAt(spec, 'jobTemplate', 'spec', 'template')) as JsonMap;
}
