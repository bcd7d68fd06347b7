import { HIDDEN, isSecret } from '../diff/secrets.js';
import { placeOf } from '../manifest/locate.js';
import { ApiError, errorReport } from '../model/errors.js';
import { type Json, stringifyJson, valueAt } from '../model/json.js';
import type { Manifest } from '../model/manifest.js';
import { type KubeObject, labelOf, refOf } from '../model/object.js';
import type { Problem } from '../model/report.js';
import { kubectl, oneLine } from '../model/text.js';
import { type LocatedConflict, stepsOf } from '../ownership/conflicts.js';
import type { FieldPath } from '../ownership/field-set.js';
import { isItem } from '../ownership/fields.js';

export const RECREATE = 'rollout-await/recreate';

const IMMUTABLE =
  /immutable|may not change once set|updates to statefulset spec|pod updates may not change|cannot change roleRef|updates to \w+ are forbidden|may not be changed in an update/i;

export function isImmutableChange(error: unknown): boolean {
  return error instanceof ApiError && error.status === 422 && IMMUTABLE.test(error.message);
}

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
    const index = step.startsWith('i:')
      ? Number(step.slice(2))
      : value.findLastIndex((item) => /^[kv]:/.test(step) && isItem(item, step));
    value = value[index];
    return index;
  });
}

export function conflictProblem(
  manifest: Manifest,
  { path, manager, owner, live, desired, steps }: LocatedConflict,
): Problem {
  const show = (value: Json): string => (value === HIDDEN ? HIDDEN : oneLine(stringifyJson(value), 120));
  const advice =
    path === 'spec.replicas'
      ? 'Drop replicas from the manifest to leave the count to it, or pass --force-conflicts'
      : `Pass --force-conflicts to take this field, or --from=${manager} to adopt all of its fields`;
  return problem(
    manifest,
    'Conflict',
    `${path} is owned by "${manager}" (${owner}): it is ${show(live)}, and the manifest says ${show(desired)}`,
    { advice, at: steps },
  );
}

/** A refusal as problems, each cut to the field that matters. `scrub` removes Secret values. */
export function problemsFrom(manifest: Manifest, error: unknown, scrub: (text: string) => string): readonly Problem[] {
  const clean = (text: string): string => {
    const general = isSecret(manifest.object)
      ? text.replace(
          /(Invalid value|Unsupported value): ("(?:[^"\\]|\\.)*"|\S+)|(?<=, got ).*/g,
          (_, lead = '') => `${lead && `${lead}: `}${HIDDEN}`,
        )
      : text;
    return oneLine(
      scrub(general)
        .replace(/: (?:[\w.[\]*]*\{.{80,}\}|\[.{80,}\]|".{200,}"): /s, ': ')
        .replace(/\n.*/s, ''),
    );
  };
  if (!(error instanceof ApiError)) {
    const { reason, message } = errorReport(error);
    return [problem(manifest, reason, clean(message))];
  }

  const schema = /failed to create typed patch object \(.*?\): (?:errors:\s*)?(.*)/s.exec(error.message)?.[1];
  if (schema) return schema.split('\n').map((line) => schemaProblem(manifest, line.trim(), clean));
  const causes =
    error.status === 422 ? (error.details?.causes ?? []).filter(({ field }) => field && field !== '<nil>') : [];
  if (causes.length === 0)
    return [
      problem(
        manifest,
        error.status === 403 ? 'Forbidden' : error.status === 409 ? 'Conflict' : 'Refused',
        clean(error.message),
      ),
    ];
  return causes.map(({ field = '', message = '' }) => {
    const [text, at] = [`${field}: ${clean(message)}`, stepsOf(field)];
    if (!IMMUTABLE.test(message)) return problem(manifest, 'Invalid', text, { at });
    const { namespace } = manifest.object.metadata;
    const advice = `Undo the change, or have the object deleted and created again: annotate it ${RECREATE}: on-change, or run ${kubectl(namespace, 'delete', labelOf(refOf(manifest.object)))}`;
    return problem(manifest, 'Immutable', text.replace('Invalid value: field', 'field'), { advice, at });
  });
}

function schemaProblem(manifest: Manifest, line: string, clean: (text: string) => string): Problem {
  const [, field = '', complaint = line] = /^(\..*?): (.*)$/.exec(line) ?? [];
  const duplicate = /^duplicate entries for key (\[.*\])$/.exec(complaint)?.[1];
  const text = `${field.slice(1)}${field && ': '}${clean(complaint.replace(/&value\.valueUnstructured\{Value:(.*)\}/, '$1'))}`;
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
