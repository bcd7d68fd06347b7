import { InputError } from '../../model/errors.js';
import { isMap, type Json, type JsonMap, valueAt } from '../../model/json.js';
import { isKind, JOB } from '../../model/kinds.js';
import { groupKindOf, type KubeObject, LAST_APPLIED } from '../../model/object.js';
import { fieldIdOf, fieldPath, treeOf } from './field-set.js';
import { withoutFields } from './fields.js';
import { withoutKnownPlaceholders } from './placeholders.js';

/** The metadata that the server and its controllers write, and that `kubectl get -o yaml` exports. */
const BOOKKEEPING_IDS = [
  ...[
    'managedFields',
    'resourceVersion',
    'uid',
    'generation',
    'creationTimestamp',
    'selfLink',
    'deletionTimestamp',
    'deletionGracePeriodSeconds',
  ].map((name) => fieldPath('metadata', name)),
  ...[LAST_APPLIED, 'deployment.kubernetes.io/revision', 'deprecated.daemonset.template.generation'].map((name) =>
    fieldPath('metadata', 'annotations', name),
  ),
].map(fieldIdOf);

export const BOOKKEEPING = treeOf(new Set(BOOKKEEPING_IDS));
const BOOKKEEPING_AND_STATUS = treeOf(new Set([...BOOKKEEPING_IDS, fieldIdOf(fieldPath('status'))]));

const GENERATED_FOR_JOB = [
  fieldPath('spec', 'selector'),
  ...['controller-uid', 'batch.kubernetes.io/controller-uid'].flatMap((label) => [
    fieldPath('metadata', 'labels', label),
    fieldPath('spec', 'template', 'metadata', 'labels', label),
  ]),
].map(fieldIdOf);

/**
 * Cleans a manifest so that server-side apply does what its author means. `schema` is needed only for a custom
 * resource.
 */
export function cleanManifest(manifest: KubeObject, hasStatusSubresource: boolean, schema?: Json): KubeObject {
  const object = withoutKnownPlaceholders(withoutNulls(manifest, schema));
  const isExported = object.metadata.uid !== undefined;
  let cleaned = withoutFields(object, hasStatusSubresource || isExported ? BOOKKEEPING_AND_STATUS : BOOKKEEPING);
  if (isExported && isKind(object, JOB) && !object.spec?.manualSelector)
    cleaned = withoutFields(cleaned, new Set(GENERATED_FOR_JOB));
  const desired = withoutEmptyMetadata(cleaned);
  return groupKindOf(desired) === 'Secret' ? withDataOnly(desired) : desired;
}

export function withoutEmptyMetadata(object: KubeObject): KubeObject {
  const empty = (['labels', 'annotations'] as const).filter(
    (name) => isMap(object.metadata[name]) && Object.keys(object.metadata[name]).length === 0,
  );
  return empty.length > 0
    ? withoutFields(object, new Set(empty.map((name) => fieldIdOf(fieldPath('metadata', name)))))
    : object;
}

/**
 * Moves a Secret's `stringData` to `data`. Keys applied as `stringData` have no owner in `data`, so they would never be
 * removed and never conflict.
 */
function withDataOnly(secret: KubeObject): KubeObject {
  const { stringData, ...rest } = secret;
  if (stringData === undefined) return secret;
  const data = valueAt(secret, 'data') ?? {};
  if (!isMap(stringData)) throw new InputError('stringData must be a map of keys to values');
  if (!isMap(data)) throw new InputError('data must be a map of keys to values');
  const encoded: JsonMap = Object.fromEntries(
    Object.entries(stringData).map(([key, value]) => {
      if (typeof value !== 'string')
        throw new InputError(`stringData.${key} must be a string: put its value in quotes`);
      return [key, Buffer.from(value).toString('base64')];
    }),
  );
  return { ...rest, data: { ...data, ...encoded } };
}

const PRESERVES_UNKNOWN = 'x-kubernetes-preserve-unknown-fields';
const ANYTHING: Json = { [PRESERVES_UNKNOWN]: true };

/**
 * Removes the nulls that mean "not set". In a typed field, server-side apply would store an empty string for one or
 * refuse it. In a custom resource's free-form fields a null is a value, and stays: in a HelmRelease, it removes the
 * chart's default.
 */
export function withoutNulls(object: KubeObject, schema: Json | undefined): KubeObject {
  const { metadata, ...content } = object;
  return {
    ...(dropNulls(content as Json, schema) as object),
    metadata: dropNulls(metadata as Json, undefined),
  } as KubeObject;
}

/** Whether the object has a null outside its metadata and status. Only then does `withoutNulls` need the schema. */
export function hasNulls({ metadata: _, status: __, ...content }: KubeObject): boolean {
  return containsAny(content, (each) => each === null);
}

function containsAny(value: unknown, test: (value: unknown) => boolean): boolean {
  return (
    test(value) || (typeof value === 'object' && Object.values(value ?? {}).some((each) => containsAny(each, test)))
  );
}

function dropNulls(value: Json, schema: Json | undefined): Json {
  // A value without nulls is not copied, since that would double the memory that the manifests take.
  if (!containsAny(value, (each) => each === null || each === undefined)) return value;
  const undeclared = valueAt(schema, PRESERVES_UNKNOWN) ? ANYTHING : undefined;
  if (Array.isArray(value)) return value.map((item) => dropNulls(item, valueAt(schema, 'items') ?? undeclared));
  if (!isMap(value)) return value;
  const others = valueAt(schema, 'additionalProperties');
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, each]) => {
      const own = valueAt(schema, 'properties', name) ?? (others === true ? ANYTHING : others) ?? undeclared;
      const mayBeNull = valueAt(own, 'nullable') || (valueAt(own, PRESERVES_UNKNOWN) && !valueAt(own, 'type'));
      return each === undefined || (each === null && !mayBeNull) ? [] : [[name, dropNulls(each, own)]];
    }),
  );
}
