import { type JsonMap, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import type { Target } from '../engine/target.js';

/** What `apply` wrote, at the places that it has in the live object, so that the two are hashed alike. */
export function objectWritten({ ref: { apiVersion, kind, name }, written }: Target): KubeObject {
  const template = written?.template;
  const spec =
    kind === 'Pod' ? template?.spec : kind === 'CronJob' ? { jobTemplate: { spec: { template } } } : { template };
  return { apiVersion, kind, metadata: { name }, spec, status: written?.status };
}

/** Takes the template out of such an object again. */
export function templateWritten({ kind, spec }: KubeObject): JsonMap {
  if (kind === 'Pod') return { spec } as JsonMap;
  return (valueAt(spec, 'template') ?? valueAt(spec, 'jobTemplate', 'spec', 'template')) as JsonMap;
}
