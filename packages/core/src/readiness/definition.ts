import { conditionOf } from '../model/conditions.js';
import type { KubeObject } from '../model/object.js';
import { progressing, ready, type Verdict } from './verdict.js';

export function judgeDefinition(crd: KubeObject): Verdict {
  if (conditionOf(crd, 'Established', 'True')) return ready('established');
  return progressing('NotEstablished', conditionOf(crd, 'NamesAccepted', 'False')?.message ?? 'not established yet');
}
