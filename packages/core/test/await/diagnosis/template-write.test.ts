import { expect, test } from 'vitest';
import { templateWriteOf } from '../../../src/await/diagnosis/template-write.js';

const START = Date.parse('2026-01-01T00:00:00Z');
const at = (second: number) => START + second * 1000;
const template = (container: object) => ({ spec: { containers: [{ name: 'app', ...container }] } });
const FIRST = { image: 'web:1', workingDir: '/srv' };
const NEW_IMAGE = { ...FIRST, image: 'web:2' };
const ONE_FIELD_LESS = { image: 'web:1' };

// The revision before was made at second 0.
test.for([
  ['a write just before the new revision', { first: 0, second: 5 }, 6, NEW_IMAGE, 'second'],
  ['a write in the second of the revision before', { first: 0 }, 1, NEW_IMAGE, 'first'],
  ['a writer who has written again since', { first: 0, second: 100 }, 5, NEW_IMAGE, 'second'],
  ['nobody for a removal, which leaves no entry', { first: 0 }, 1, ONE_FIELD_LESS, undefined],
  ['nobody for a write long before the new revision', { first: 0 }, 60, NEW_IMAGE, undefined],
] as const)('names %s', ([, writes, madeAt, container, author]) => {
  const managedFields = Object.entries(writes).map(([manager, second]) => ({
    manager,
    operation: 'Apply',
    time: new Date(at(second)).toISOString(),
    fieldsV1: { 'f:spec': { 'f:template': {} } },
  }));
  const workload = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web', managedFields } };
  const pair = {
    before: { number: 1, template: template(FIRST), createdAt: at(0) },
    now: { number: 2, template: template(container), createdAt: at(madeAt) },
    isReused: false,
  };
  expect(templateWriteOf(workload, pair).write?.manager).toBe(author);
});
