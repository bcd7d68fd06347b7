import { describe, expect, test } from 'vitest';
import { readStatus } from '../../../src/await/readiness/custom/read-status.js';
import type { KubeObject } from '../../../src/model/object.js';
import { readWithReplay } from '../../support/recorded.js';

/** `Type=Status/Reason@generation`, in the order in which they were written. */
export function conditions(text: string, more: object = {}): { conditions: object[] } {
  return {
    conditions: text.split(' ').map((each, index) => {
      const [, type, status, reason, generation] = /^(.+)=(\w+)(?:\/([\w.-]+))?(?:@(\d+))?$/.exec(each) ?? [];
      const lastTransitionTime = new Date(1e12 + index * 1000).toISOString();
      return { type, status, reason, lastTransitionTime, observedGeneration: generation && Number(generation) };
    }),
    ...more,
  };
}

/** An object at generation 2. */
export function resource(type: string, status: unknown, spec: object = {}, metadata: object = {}): KubeObject {
  const [kind = '', ...group] = type.split('.');
  return {
    apiVersion: `${group.join('.')}/v1`,
    kind,
    metadata: { name: 'a', namespace: 'shop', generation: 2, ...metadata },
    spec,
    status: typeof status === 'string' ? conditions(status) : status,
  };
}

/** The state, or for a wait its reason. */
export function outcome(object: KubeObject): string {
  const verdict = readWithReplay(object, readStatus);
  return verdict?.state === 'progressing' ? verdict.reason : (verdict?.state ?? 'silent');
}

export type Row = [expected: string, status: unknown, spec?: object, metadata?: object];

export function testRows(cases: Record<string, Row[]>): void {
  describe.each(Object.entries(cases))('%s', (type, rows) => {
    test.each(rows)('is %s with %j', (...[expected, status, spec, metadata]) => {
      expect(outcome(resource(type, status, spec, metadata))).toBe(expected);
    });
  });
}
