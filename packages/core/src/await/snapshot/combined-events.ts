import { EVENT, isKind } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';

/** Any event gains it after ten different messages of one reason (client-go `tools/record/events_cache.go`). */
const PREFIX = '(combined from similar events): ';

/** An event in its writer's own words, so that no rule needs to expect the prefix. Other objects pass as they are. */
export function withoutCombinedPrefix(object: KubeObject): KubeObject {
  if (!isKind(object, EVENT) || typeof object.message !== 'string' || !object.message.startsWith(PREFIX)) return object;
  return { ...object, message: object.message.slice(PREFIX.length) };
}
