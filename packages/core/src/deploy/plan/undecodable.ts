import type { Json } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import type { FieldPath } from '../ownership/field-set.js';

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

export interface Undecodable {
  readonly at: FieldPath;
  readonly message: string;
}

/** Looks for the values that the server could not decode. It may find none. */
export function undecodableIn(object: KubeObject, complaint: string): readonly Undecodable[] {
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
