import { placeOf } from '../../manifest/locate.js';
import { HIDDEN, type Masker } from '../../mask/masker.js';
import { firstDifferingField } from '../../model/applied-fields.js';
import { ApiError, errorReport } from '../../model/errors.js';
import { type Json, sortedJson, valueAt } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import { type KubeObject, refOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { count, oneLine, tailOf } from '../../model/text.js';
import { type Conflict, type LocatedConflict, parseServerPath } from '../ownership/conflicts.js';
import { fieldPath, type ManagedPath } from '../ownership/field-set.js';
import { pathText } from '../ownership/fields.js';
import { isStoredAs } from '../ownership/last-applied.js';
import { itemIndexesOf } from '../ownership/list-items.js';
import { DEFAULT_MANAGER, toolOf } from '../ownership/managers.js';
import { immutableAdvice, saysImmutable } from './recreation.js';

/** A problem with this manifest. With `at`, it points at that field's line in the file. */
export function problem(
  manifest: Manifest,
  reason: string,
  message: string,
  more: { advice?: string; at?: ManagedPath } = {},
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

/** Converts a managedFields path to the keys and list indexes that lead to the field in the manifest. */
function indexesOf(object: KubeObject, path: ManagedPath): readonly (string | number)[] {
  let value = object as Json | undefined;
  return path.map((step) => {
    if (!Array.isArray(value)) {
      value = valueAt(value, step.slice(2));
      return step.slice(2);
    }
    const index = step.startsWith('i:') ? Number(step.slice(2)) : (itemIndexesOf(step, value).at(-1) ?? -1);
    value = value[index];
    return index;
  });
}

export function conflictProblem(
  manifest: Manifest,
  { path, manager, owner, live, desired, steps }: LocatedConflict,
): Problem {
  const [have, wanted] = differingTexts(live, desired);
  return problem(
    manifest,
    'Conflict',
    `${path} is owned by "${manager}" (${owner}): it is ${have}, and the manifest says ${wanted}`,
    { advice: conflictAdvice(path, manager), at: steps },
  );
}

/** One problem that counts the conflicts which are not listed. */
export function unlistedConflictsProblem(manifest: Manifest, unlisted: readonly Conflict[]): Problem {
  const managers = [...new Set(unlisted.map(({ manager }) => `"${manager}"`))].join(', ');
  const message = `${count(unlisted.length, 'more conflict')}, with ${managers}`;
  return { ...problem(manifest, 'Conflict', message), unlisted: unlisted.length };
}

const MAX_VALUE_LENGTH = 120;

/** Two values as text. Long values are cut so that they start just before the place where they differ. */
function differingTexts(...values: readonly [Json, Json]): readonly string[] {
  const [a = '', b = ''] = values.map((value) => (value === HIDDEN ? HIDDEN : sortedJson(value)));
  let common = 0;
  while (common < a.length && a[common] === b[common]) common++;
  const start = common > MAX_VALUE_LENGTH / 2 && Math.max(a.length, b.length) > MAX_VALUE_LENGTH ? common - 30 : 0;
  return [a, b].map((text) => oneLine(start > 0 ? `…${tailOf(text, start)}` : text, MAX_VALUE_LENGTH));
}

function conflictAdvice(path: string, manager: string): string {
  if (path === 'spec.replicas')
    return 'Drop replicas from the manifest to leave the count to that manager, or pass --force-conflicts';
  const force = 'Put the live value in the manifest, or pass --force-conflicts to take this field';
  // `--from` removes the fields that the manifest lacks, so it is suggested only for a tool that we would replace.
  const isPredecessor = toolOf(manager) !== undefined || manager === 'kubectl-create' || manager === DEFAULT_MANAGER;
  return isPredecessor ? `${force}, or --from=${manager} to take over from it` : force;
}

/** The most faults that are listed for one refusal. The rest are only counted. */
const MAX_LISTED_FAULTS = 100;

function limitedProblems<Fault>(
  manifest: Manifest,
  faults: readonly Fault[],
  toProblem: (fault: Fault) => Problem,
): readonly Problem[] {
  const problems = faults.slice(0, MAX_LISTED_FAULTS).map(toProblem);
  const unlisted = faults.length - problems.length;
  if (unlisted === 0) return problems;
  return [...problems, { ...problem(manifest, 'Invalid', count(unlisted, 'more problem')), unlisted }];
}

/** The advice for an object that could not be read. `message` quotes the server's answer. */
export function failedReadAdvice(message: string): string {
  return /forbidden: /.test(message) ? 'Grant that permission' : 'Run this again once the server answers';
}

/** Turns the server's refusal of a write into problems, one for each field at fault. */
export function problemsOfRefusal(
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
  // Each fault starts with its field's path. Any other line continues a value that the fault before it quotes.
  if (schema) {
    const faults = masker.paths(schema).split(/\n(?= {2}\.)/);
    return limitedProblems(manifest, faults, (fault) => schemaProblem(manifest, fault.trim(), masker));
  }
  const errorText = /failed to convert new object .*?Kind=\w+: (.*)/s.exec(error.message)?.[1];
  if (errorText) {
    const found = undecodableIn(manifest.object, errorText);
    if (found.length === 0) return [problem(manifest, 'Invalid', `a value has the wrong type: ${clean(errorText)}`)];
    return limitedProblems(manifest, found, ({ at, message }) =>
      problem(manifest, 'Invalid', `${masker.paths(pathText(at))} ${message}`, { at }),
    );
  }
  const causes =
    error.status === 422 ? (error.details?.causes ?? []).filter(({ field }) => field && field !== '<nil>') : [];
  if (causes.length === 0) {
    const reason = error.status === 403 ? 'Forbidden' : error.status === 409 ? 'Conflict' : 'Refused';
    const isDenied = / cannot (patch|create|delete) resource /.test(error.message);
    const advice = isDenied
      ? 'Grant that permission: even a dry run needs the same permission as the write'
      : undefined;
    return [problem(manifest, reason, clean(error.message), { advice })];
  }
  return limitedProblems(manifest, causes, ({ field = '', message = '' }) => {
    const text = `${masker.paths(field)}: ${clean(message)}`;
    const at = manifestPathOf(manifest.object, field);
    if (!saysImmutable(message)) return problem(manifest, 'Invalid', text, { at });
    const advice = immutableAdvice(manifest.object, live);
    const changedFields = field === 'spec' && live ? changedImmutableFields(manifest.object, live, message) : [];
    if (changedFields[0])
      return problem(
        manifest,
        'Immutable',
        `${changedFields.map((name) => `spec.${name}`).join(', ')}: field is immutable`,
        { advice, at: fieldPath('spec', changedFields[0]) },
      );
    return problem(manifest, 'Immutable', text.replace('Invalid value: field', 'field'), { advice, at });
  });
}

/** The first line of a refusal, without any long map, list or string that it quotes. */
function shortened(text: string): string {
  return oneLine(text.replace(/: (?:[\w.[\]*]*\{.{80,}\}|\[.{80,}\]|".{200,}"): /s, ': ').replace(/\n.*/s, ''));
}

/**
 * The manifest's path for a field that the server names. The server says `data` even for a key in `stringData`. The
 * line must be right, since it is the only way to find a key whose name is masked.
 */
function manifestPathOf(object: KubeObject, field: string): ManagedPath {
  const key = /^data\[(.*)\]$/s.exec(field)?.[1];
  if (key === undefined) return parseServerPath(field);
  return fieldPath(valueAt(object, 'stringData', key) === undefined ? 'data' : 'stringData', key);
}

/**
 * The immutable fields of the spec that the manifest changes. For some kinds the server lists only the fields that may
 * change, and not the one that did.
 */
function changedImmutableFields(object: KubeObject, live: KubeObject, refusal: string): readonly string[] {
  const mutable = /(?:other than|except) (.*)/.exec(refusal)?.[1];
  if (!mutable || object.kind === 'Pod') return [];
  const differs = (name: string): boolean =>
    firstDifferingField(valueAt(object, 'spec', name), valueAt(live, 'spec', name), name, isStoredAs) !== undefined;
  return Object.keys(valueAt(object, 'spec') ?? {}).filter(
    (name) => !new RegExp(`\\b${name.replace(/\W/g, '')}\\b`).test(mutable) && differs(name),
  );
}

function schemaProblem(manifest: Manifest, line: string, masker: Masker): Problem {
  const [, field = '', errorText = line] = /^(\..*?): (.*)$/s.exec(line) ?? [];
  const duplicate = /^duplicate entries for key (\[.*\])$/.exec(errorText)?.[1];
  const masked = masker.refusal(manifest.object, errorText.replace(/&value\.valueUnstructured\{Value:(.*)\}/s, '$1'));
  const text = `${field.slice(1)}${field && ': '}${shortened(masked)}`;
  const at = parseServerPath(field + (duplicate ?? ''));
  if (duplicate)
    return problem(manifest, 'DuplicateKey', text, {
      advice: 'Remove one of them: server-side apply allows each key once',
      at,
    });
  let advice: string | undefined;
  if (/not declared/.test(errorText)) advice = 'Check its spelling and indentation';
  else if (/expected string/.test(errorText)) advice = 'Put the value in quotes';
  return problem(manifest, 'Invalid', text, { advice, at });
}

/** The number of problems as text, such as `3 problems`. It includes those that are not listed. */
export function problemCountText(problems: readonly Problem[]): string {
  const total = problems.reduce((sum, { unlisted = 1 }) => sum + unlisted, 0);
  return count(total, 'problem');
}

/** A format of values that the server must decode, such as a quantity. */
interface Format {
  /** Matches the server's error, which does not name the field. */
  readonly errorPattern: RegExp;
  /** Matches the names of the maps that hold such values. */
  readonly parent: RegExp;
  readonly valid: RegExp;
  readonly message: string;
}

const FORMATS: readonly Format[] = [
  {
    errorPattern: /quantities must match|unable to parse (quantity's suffix|numeric part of quantity)/,
    parent: /^f:(limits|requests|hard|capacity|overhead|default|defaultRequest|min|max)$/,
    valid: /^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/,
    message: 'is not a quantity such as 500m, 2 or 512Mi',
  },
  {
    errorPattern: /illegal base64/,
    parent: /^f:(data|binaryData)$/,
    valid: /^[A-Za-z\d+/\r\n]*={0,2}\s*$/,
    message: 'is not base64',
  },
];

interface Undecodable {
  readonly at: ManagedPath;
  readonly message: string;
}

/** Looks for the values that the server could not decode. It may find none. */
function undecodableIn(object: KubeObject, errorText: string): readonly Undecodable[] {
  const format = FORMATS.find((each) => each.errorPattern.test(errorText));
  if (!format) return [];
  const visit = (value: Json | undefined, at: ManagedPath): readonly Undecodable[] => {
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
