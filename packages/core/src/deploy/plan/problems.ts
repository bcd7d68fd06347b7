import { placeOf } from '../../manifest/locate.js';
import { HIDDEN, type Masker } from '../../mask/masker.js';
import { firstDeparture } from '../../model/departure.js';
import { ApiError, errorReport } from '../../model/errors.js';
import { type Json, sortedJson, valueAt } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import { type KubeObject, refOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { count, oneLine, tailOf } from '../../model/text.js';
import { type Conflict, type LocatedConflict, stepsOf } from '../ownership/conflicts.js';
import { type FieldPath, fieldPath } from '../ownership/field-set.js';
import { pathText } from '../ownership/fields.js';
import { isStoredAs } from '../ownership/last-applied.js';
import { positionsOf } from '../ownership/list-items.js';
import { DEFAULT_MANAGER, toolOf } from '../ownership/managers.js';
import { immutableAdvice, saysImmutable } from './recreation.js';

export function problem(
  manifest: Manifest,
  reason: string,
  message: string,
  more: { advice?: string; at?: FieldPath } = {},
): Problem {
  const source = more.at ? placeOf(manifest, indexesOf(manifest.object, more.at)) : manifest.place;
  return {
    ...refOf(manifest.object),
    reason,
    message,
    ...(more.advice && { advice: more.advice }),
    ...(source && { source }),
  };
}

/** A field's path as it runs through the manifest's own text. */
function indexesOf(object: KubeObject, path: FieldPath): readonly (string | number)[] {
  let value = object as Json | undefined;
  return path.map((step) => {
    if (!Array.isArray(value)) {
      value = valueAt(value, step.slice(2));
      return step.slice(2);
    }
    const index = step.startsWith('i:') ? Number(step.slice(2)) : (positionsOf(step, value).at(-1) ?? -1);
    value = value[index];
    return index;
  });
}

export function conflictProblem(
  manifest: Manifest,
  { path, manager, owner, live, desired, steps }: LocatedConflict,
): Problem {
  const [have, wanted] = contrasted(live, desired);
  return problem(
    manifest,
    'Conflict',
    `${path} is owned by "${manager}" (${owner}): it is ${have}, and the manifest says ${wanted}`,
    { advice: conflictAdvice(path, manager), at: steps },
  );
}

/** Stands for the conflicts of an object that are not listed. */
export function unlistedConflictsProblem(manifest: Manifest, unlisted: readonly Conflict[]): Problem {
  const managers = [...new Set(unlisted.map(({ manager }) => `"${manager}"`))].join(', ');
  const message = `${count(unlisted.length, 'more conflict')}, with ${managers}`;
  return { ...problem(manifest, 'Conflict', message), unlisted: unlisted.length };
}

const MAX_VALUE_LENGTH = 120;

/** Long values are shown from just before the place where they differ. */
function contrasted(...values: readonly [Json, Json]): readonly string[] {
  const [a = '', b = ''] = values.map((value) => (value === HIDDEN ? HIDDEN : sortedJson(value)));
  let common = 0;
  while (common < a.length && a[common] === b[common]) common++;
  const start = common > MAX_VALUE_LENGTH / 2 && Math.max(a.length, b.length) > MAX_VALUE_LENGTH ? common - 30 : 0;
  return [a, b].map((text) => oneLine(start > 0 ? `…${tailOf(text, start)}` : text, MAX_VALUE_LENGTH));
}

function conflictAdvice(path: string, manager: string): string {
  if (path === 'spec.replicas')
    return 'Drop replicas from the manifest to leave the count to it, or pass --force-conflicts';
  const force = 'Put the live value in the manifest, or pass --force-conflicts to take this field';
  // Adopting removes what the manifest lacks, which suits only a manager that this manifest replaces.
  const isPredecessor = toolOf(manager) !== undefined || manager === 'kubectl-create' || manager === DEFAULT_MANAGER;
  return isPredecessor ? `${force}, or --from=${manager} to take over from it` : force;
}

/** For one refusal. The rest are only counted. */
const MAX_LISTED_FAULTS = 100;

function listed<Fault>(
  manifest: Manifest,
  faults: readonly Fault[],
  toProblem: (fault: Fault) => Problem,
): readonly Problem[] {
  const problems = faults.slice(0, MAX_LISTED_FAULTS).map(toProblem);
  const unlisted = faults.length - problems.length;
  if (unlisted === 0) return problems;
  return [...problems, { ...problem(manifest, 'Invalid', count(unlisted, 'more problem')), unlisted }];
}

/** A refusal as problems, each cut to the field that matters. */
export function problemsFrom(
  manifest: Manifest,
  error: unknown,
  masker: Masker,
  live?: KubeObject,
): readonly Problem[] {
  const clean = (text: string): string => shortened(masker.refusal(manifest.object, text));
  if (!(error instanceof ApiError)) {
    const { reason, message } = errorReport(error);
    return [problem(manifest, reason, clean(message))];
  }

  const schema = /failed to create typed patch object \(.*?\): (?:errors:\s*)?(.*)/s.exec(error.message)?.[1];
  // Each fault begins with its field. Any other line continues a value that the fault before it quotes.
  if (schema) {
    const faults = masker.paths(schema).split(/\n(?= {2}\.)/);
    return listed(manifest, faults, (fault) => schemaProblem(manifest, fault.trim(), masker));
  }
  const complaint = /failed to convert new object .*?Kind=\w+: (.*)/s.exec(error.message)?.[1];
  if (complaint) {
    const found = undecodableIn(manifest.object, complaint);
    if (found.length === 0) return [problem(manifest, 'Invalid', `a value has the wrong type: ${clean(complaint)}`)];
    return listed(manifest, found, ({ at, message }) =>
      problem(manifest, 'Invalid', `${masker.paths(pathText(at))} ${message}`, { at }),
    );
  }
  const causes =
    error.status === 422 ? (error.details?.causes ?? []).filter(({ field }) => field && field !== '<nil>') : [];
  if (causes.length === 0) {
    const reason = error.status === 403 ? 'Forbidden' : error.status === 409 ? 'Conflict' : 'Refused';
    const isDenied = / cannot (patch|create|delete) resource /.test(error.message);
    const advice = isDenied ? 'Grant it: even a dry run needs the same permission as the write' : undefined;
    return [problem(manifest, reason, clean(error.message), { advice })];
  }
  return listed(manifest, causes, ({ field = '', message = '' }) => {
    const [text, at] = [`${masker.paths(field)}: ${clean(message)}`, stepsIn(manifest.object, field)];
    if (!saysImmutable(message)) return problem(manifest, 'Invalid', text, { at });
    const advice = immutableAdvice(manifest.object, live);
    const culprits = field === 'spec' && live ? frozenChanges(manifest.object, live, message) : [];
    if (culprits[0])
      return problem(
        manifest,
        'Immutable',
        `${culprits.map((name) => `spec.${name}`).join(', ')}: field is immutable`,
        { advice, at: fieldPath('spec', culprits[0]) },
      );
    return problem(manifest, 'Immutable', text.replace('Invalid value: field', 'field'), { advice, at });
  });
}

/** One line, without a quotation of a whole map or list. */
function shortened(text: string): string {
  return oneLine(text.replace(/: (?:[\w.[\]*]*\{.{80,}\}|\[.{80,}\]|".{200,}"): /s, ': ').replace(/\n.*/s, ''));
}

/** A key that is hidden can be found only by its line, and the server says `data` for `stringData` too. */
function stepsIn(object: KubeObject, field: string): FieldPath {
  const key = /^data\[(.*)\]$/s.exec(field)?.[1];
  if (key === undefined) return stepsOf(field);
  return fieldPath(valueAt(object, 'stringData', key) === undefined ? 'data' : 'stringData', key);
}

/** For some kinds the server lists the fields that may change, and not the one that did. */
function frozenChanges(object: KubeObject, live: KubeObject, refusal: string): readonly string[] {
  const mutable = /(?:other than|except) (.*)/.exec(refusal)?.[1];
  if (!mutable || object.kind === 'Pod') return [];
  const differs = (name: string): boolean =>
    firstDeparture(valueAt(object, 'spec', name), valueAt(live, 'spec', name), name, isStoredAs) !== undefined;
  return Object.keys(valueAt(object, 'spec') ?? {}).filter(
    (name) => !new RegExp(`\\b${name.replace(/\W/g, '')}\\b`).test(mutable) && differs(name),
  );
}

function schemaProblem(manifest: Manifest, line: string, masker: Masker): Problem {
  const [, field = '', complaint = line] = /^(\..*?): (.*)$/s.exec(line) ?? [];
  const duplicate = /^duplicate entries for key (\[.*\])$/.exec(complaint)?.[1];
  const said = masker.refusal(manifest.object, complaint.replace(/&value\.valueUnstructured\{Value:(.*)\}/s, '$1'));
  const text = `${field.slice(1)}${field && ': '}${shortened(said)}`;
  const at = stepsOf(field + (duplicate ?? ''));
  if (duplicate)
    return problem(manifest, 'DuplicateKey', text, {
      advice: 'Remove one of them: server-side apply allows each key once',
      at,
    });
  const advice = /not declared/.test(complaint)
    ? 'Check its spelling and indentation'
    : /expected string/.test(complaint)
      ? 'Put the value in quotes'
      : undefined;
  return problem(manifest, 'Invalid', text, { advice, at });
}

/** `3 problems`, counting those that are not listed. */
export function problemTally(problems: readonly Problem[]): string {
  const total = problems.reduce((sum, { unlisted = 1 }) => sum + unlisted, 0);
  return count(total, 'problem');
}

interface Format {
  /** The server's complaint, which names no field. */
  readonly complaint: RegExp;
  /** The maps that hold such values. */
  readonly parent: RegExp;
  readonly valid: RegExp;
  readonly message: string;
}

const FORMATS: readonly Format[] = [
  {
    complaint: /quantities must match|unable to parse (quantity's suffix|numeric part of quantity)/,
    parent: /^f:(limits|requests|hard|capacity|overhead|default|defaultRequest|min|max)$/,
    valid: /^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/,
    message: 'is not a quantity such as 500m, 2 or 512Mi',
  },
  {
    complaint: /illegal base64/,
    parent: /^f:(data|binaryData)$/,
    valid: /^[A-Za-z\d+/\r\n]*={0,2}\s*$/,
    message: 'is not base64',
  },
];

interface Undecodable {
  readonly at: FieldPath;
  readonly message: string;
}

/** Looks for the values that the server could not decode. It may find none. */
function undecodableIn(object: KubeObject, complaint: string): readonly Undecodable[] {
  const format = FORMATS.find((each) => each.complaint.test(complaint));
  if (!format) return [];
  const visit = (value: Json | undefined, at: FieldPath): readonly Undecodable[] => {
    if (typeof value === 'object' && value !== null) {
      const prefix = Array.isArray(value) ? 'i' : 'f';
      return Object.entries(value).flatMap(([key, each]) => visit(each, [...at, `${prefix}:${key}`]));
    }
    const isWrong = typeof value === 'string' && format.parent.test(at.at(-2) ?? '') && !format.valid.test(value);
    return isWrong ? [{ at, message: format.message }] : [];
  };
  // A ConfigMap's data is plain text.
  return visit((object.kind === 'ConfigMap' ? { binaryData: object.binaryData } : object) as Json, []);
}
