import { InputError } from './errors.js';
import { groupKindOf, type KubeObject, labelOf, type TypeRef } from './object.js';
import { checkReason } from './reasons.js';

/** The annotation with an object's own waivers: reason codes, separated by commas. */
export const WAIVE_ANNOTATION = 'rollout-await/waive';

interface Waiver {
  readonly reason: string;
  /** The kind in lower case, with its group if two kinds have that name. */
  readonly type?: string | undefined;
  readonly name?: string | undefined;
}

/** Reads `REASON[:TYPE/NAME]`. */
export function parseWaiver(text: string): Waiver {
  const [, reason, type, name] = /^([^:\s]+)(?::([^/\s]+)\/(\S+))?$/.exec(text.trim()) ?? [];
  if (!reason)
    throw new InputError(`"${text}" must be REASON or REASON:TYPE/NAME, such as MissingSecret:deployment/web`);
  checkReason(reason);
  return { reason, type: type?.toLowerCase(), name };
}

export function reasonsIn(annotation: string | undefined): readonly string[] {
  return (annotation ?? '').split(/[\s,]+/).filter(Boolean);
}

/** Whether the user lets this finding about the object through, by a flag or by the object's annotation. */
export function isWaived(reason: string, object: KubeObject, waivers: readonly string[] = []): boolean {
  const { annotations, name } = object.metadata;
  const covers = (waiver: Waiver): boolean =>
    waiver.reason === reason && (!waiver.type || (waiver.name === name && isOfType(object, waiver.type)));
  return reasonsIn(annotations?.[WAIVE_ANNOTATION]).includes(reason) || waivers.map(parseWaiver).some(covers);
}

function isOfType(object: TypeRef, type: string): boolean {
  return [object.kind, `${object.kind}s`, groupKindOf(object)].some((each) => each.toLowerCase() === type);
}

/** The flag that lets this one finding through. */
export function waiverFlag(reason: string, object: Parameters<typeof labelOf>[0]): string {
  return `--waive=${reason}:${labelOf(object)}`;
}
