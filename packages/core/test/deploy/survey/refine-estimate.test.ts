import { expect, test } from 'vitest';
import { refineWith } from '../../../src/deploy/survey/refine-estimate.js';

const object = (spec: object, metadata: object = {}) => ({
  apiVersion: 'v1',
  kind: 'Thing',
  metadata: { name: 'a', ...metadata },
  spec,
});
const OWNED = { managedFields: [{ manager: 'm', operation: 'Apply', fieldsV1: { 'f:spec': { 'f:hostIPC': {} } } }] };
const ANNOTATED = {
  annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object({ hostIPC: false })) },
};
const cpu = (amount: unknown) => ({ resources: { requests: { cpu: amount } } });
const TCP = { ports: [{ port: 80, protocol: 'TCP' }] };

test.for([
  ['a zero value that was applied and left out', {}, { hostIPC: false }, OWNED, {}],
  ['a zero value that kubectl applied', {}, { hostIPC: false }, ANNOTATED, {}],
  ['a zero value that is new', {}, { automount: false }, OWNED, { automount: false }],
  ['a zero value in place of another', { hostIPC: true }, { hostIPC: false }, OWNED, { hostIPC: false }],
  ['a quantity in other units', cpu('500m'), cpu(0.5), {}, cpu('500m')],
  ['a text that only looks like a quantity', { version: '1.10' }, { version: '1.1' }, {}, { version: '1.1' }],
  ['a default', TCP, { ports: [{ port: 81 }] }, {}, { ports: [{ port: 81, protocol: 'TCP' }] }],
  [
    'what is no default',
    { ports: [{ port: 80, protocol: 'UDP' }] },
    { ports: [{ port: 80 }] },
    {},
    { ports: [{ port: 80 }] },
  ],
])('without the server, %s', async ([, live, estimate, metadata, expected]) => {
  const refined = await refineWith(async () => undefined, object(live, metadata), object(estimate, metadata));
  expect(refined.spec).toEqual(expected);
});

/** It leaves out `false`, and refuses a negative number. */
function server() {
  const tried: unknown[] = [];
  const tryStoring = async (given: unknown) => {
    tried.push(given);
    const text = JSON.stringify(given);
    return /:-\d/.test(text) ? undefined : JSON.parse(text, (_, value) => (value === false ? undefined : value));
  };
  return { tried, tryStoring };
}

test('a refused value stays, and the rest is as the server stores it', async () => {
  const live = object({ items: [{ name: 'gone' }, { name: 'a', size: 1 }] });
  const estimate = object({
    items: [
      { name: 'new', tty: false },
      { name: 'a', size: -1, tty: false },
    ],
    hostIPC: false,
  });
  const { spec } = await refineWith(server().tryStoring, live, estimate);
  expect(spec).toEqual({ items: [{ name: 'new' }, { name: 'a', size: -1 }] });
});

test.for([
  ['plain changes', 1, 0],
  ['a thousand refused values', { size: -1 }, 32],
])('the dry runs for %s are few', async ([, value, runs]) => {
  const { tried, tryStoring } = server();
  const spec = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`field${index}`, value]));
  expect((await refineWith(tryStoring, object({}), object(spec))).spec).toEqual(spec);
  expect(tried).toHaveLength(runs);
});

test('an outage leaves the estimate', async () => {
  const estimate = object({ hostIPC: false });
  expect(await refineWith(() => Promise.reject(new Error('cut')), object({}), estimate)).toEqual(estimate);
});
