import { isMap } from '../model/json.js';
import type { Manifest } from '../model/manifest.js';
import type { TypeRef } from '../model/object.js';
import { countOf, LINE_FEED, lineEnd } from './bytes.js';
import type { ParsedDocument } from './document.js';
import { isList, itemTypeOf, typedItemsOf, withType } from './lists.js';
import type { Document, Warn } from './source.js';
import { isObject } from './validate.js';

const KINDS: Readonly<Record<string, readonly string[]>> = {
  v1: [
    ...['Pod', 'Event', 'Node', 'Namespace', 'Service', 'ServiceAccount', 'ConfigMap', 'ReplicationController'],
    ...['PersistentVolume', 'PersistentVolumeClaim', 'ResourceQuota', 'LimitRange'],
  ],
  'apps/v1': ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'ControllerRevision'],
  'batch/v1': ['Job', 'CronJob'],
};
const SHORT_NAMES: Readonly<Record<string, string>> = { PersistentVolume: 'pvs', PersistentVolumeClaim: 'pvcs' };

/** The objects in a document of a cluster dump. What is not one is skipped, with one warning for the document. */
export function objectsInDump(document: ParsedDocument, warn: Warn): Manifest[] {
  const manifests: Manifest[] = [];
  const skipped: Document[] = [];
  for (const entry of candidatesOf(document)) {
    const { place } = entry;
    const value = withSomeName(entry.value);
    if (isObject(value, place)) manifests.push({ object: value, place });
    else skipped.push(entry);
  }
  const [first] = skipped;
  const more = skipped.length > 1 ? `, with ${skipped.length - 1} more in this list` : '';
  if (first) warn(`skipped${more}: not an object with an apiVersion, a kind and valid metadata`, first.place);
  return manifests;
}

/** A status that was pasted without its name can still be judged. */
function withSomeName(value: unknown): unknown {
  if (!isMap(value)) return value;
  const metadata = value.metadata ?? {};
  const isWorthJudging = value.status !== undefined || value.spec !== undefined || value.metadata !== undefined;
  if (!isMap(metadata) || metadata.name || !isWorthJudging) return value;
  return { ...value, metadata: { ...metadata, name: metadata.generateName ?? '(unnamed)' } };
}

function candidatesOf(document: ParsedDocument): Document[] {
  const { value, place } = document;
  if (Array.isArray(value)) return typedItemsOf(document, value, typeFromPath(place.file)).flatMap(flatten);
  if (!isMap(value) || !(isList(value) || (!value.kind && 'items' in value))) return [document];
  const items = value.items ?? [];
  if (!Array.isArray(items)) return [document];
  return typedItemsOf(document, items, itemTypeOf(value) ?? typeFromPath(place.file)).flatMap(flatten);
}

function flatten({ value, place }: Document): Document[] {
  if (!isList(value) || !Array.isArray(value.items)) return [{ value, place }];
  return value.items.flatMap((item) => flatten({ value: withType(item, itemTypeOf(value)), place }));
}

/** Support bundles name the kind only in the path: `pods/shop.json` or `shop/pods.json`. */
function typeFromPath(file: string): TypeRef | undefined {
  const [name = '', folder = ''] = file.toLowerCase().split(/[\\/]/).reverse();
  // A namespace may be called "jobs" or "events". If both parts name a kind, the kind stays unknown.
  const words = [name.replace(/\.\w+$/, ''), folder].map((word) => word.replace(/[-_]/g, ''));
  const types = Object.entries(KINDS).flatMap(([apiVersion, kinds]) =>
    kinds
      .filter((kind) => words.some((word) => word === `${kind.toLowerCase()}s` || word === SHORT_NAMES[kind]))
      .map((kind) => ({ apiVersion, kind })),
  );
  return types.length === 1 ? types[0] : undefined;
}

const LOG_START = '==== START logs for container ';
const LOG_END = '==== END logs for container ';

/** Blanks the container logs that `kubectl cluster-info dump` prints between its lists, keeping line numbers. */
export function withoutLogs(bytes: Buffer): Buffer {
  if (!bytes.includes(LOG_START)) return bytes;
  const kept = Buffer.allocUnsafe(bytes.length);
  let length = 0;
  let from = 0;
  for (let start = bytes.indexOf(LOG_START); start >= 0; start = bytes.indexOf(LOG_START, Math.max(from, start + 1))) {
    if (start > 0 && bytes[start - 1] !== LINE_FEED) continue;
    length += bytes.copy(kept, length, from, start);
    const end = bytes.indexOf(LOG_END, start);
    from = end < 0 ? bytes.length : lineEnd(bytes, end);
    const lineBreaks = countOf(LINE_FEED, bytes, start, from);
    kept.fill(LINE_FEED, length, length + lineBreaks);
    length += lineBreaks;
  }
  return kept.subarray(0, length + bytes.copy(kept, length, from));
}
