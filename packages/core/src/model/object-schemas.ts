// The types of object.ts, as they are checked in stored data.
import * as v from 'valibot';
import { optionalString } from './validation.js';

export const TypeRefSchema = v.object({ apiVersion: v.string(), kind: v.string() });
export const ObjectRefSchema = v.object({ ...TypeRefSchema.entries, namespace: optionalString, name: v.string() });
export const ManifestObjectSchema = v.object({ ...TypeRefSchema.entries, metadata: v.object({ name: v.string() }) });
