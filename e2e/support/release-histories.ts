import fc from 'fast-check';
import { annotated, idle } from './applying.js';
import { configMap, crd, type Manifest, secret } from './manifests.js';
import type { Namespace } from './namespace.js';
import { claim, expireLock, withMetadata } from './releasing.js';

/** The objects that may exist before the first release. */
const FOUND = ['a', 'secret', 'web'];
/** The objects that another user may add keys to, create again or make the owner of their own data. */
const OWNERS = ['a', 'b', 'far', 'secret'];
const NAMES = [...new Set([...FOUND, ...OWNERS]), 'shared', 'marked', 'data', 'hook', 'crd'];

/** The object of this name in version `v`. Only the keys `v` and `ours` are ever a set's. */
export function objectNamed(name: string, v: string, { home, far, group }): Manifest {
  const properties = { size: { type: 'string' }, ...(v !== '1' && { colour: { type: 'string' } }) };
  const special = {
    secret: secret(name, { v }),
    web: idle(name, { image: `shop:${v}` }),
    shared: configMap(name, { ours: v }),
    marked: annotated(configMap(name, { v }), { 'rollout-await/keep': 'true' }),
    data: claim(name),
    hook: annotated(configMap(name, { v }), { 'helm.sh/hook': 'pre-install,pre-upgrade' }),
  };
  if (name === 'crd') return crd(group, 'Widget', { schema: { type: 'object', properties } });
  return withMetadata(special[name] ?? configMap(name, { v }), {
    namespace: name === 'far' ? far : home,
  });
}

const sets = fc.record({ names: fc.subarray(NAMES), v: fc.constantFrom('1', '2', '3') });

/** A signal as the Nth write is sent, or a 403 for the Nth request and for all requests like it. */
const troubles = fc.option(
  fc.oneof(
    fc.record({ signal: fc.constantFrom('SIGKILL', 'SIGINT'), atWrite: fc.integer({ min: 1, max: 16 }) }),
    fc.record({ deniesRequest: fc.integer({ min: 1, max: 70 }) }),
  ),
  { freq: 2, nil: undefined },
);

const act = (name: string, weight: number, fields = {}) => ({
  weight,
  arbitrary: fc.record({ act: fc.constant(name), ...fields }),
});

const acts = fc.oneof(
  act('apply', 6, { set: sets, trouble: troubles }),
  act('fail', 4, { set: sets, undoes: fc.boolean(), trouble: troubles }),
  act('rollback', 4, { trouble: troubles }),
  act('uninstall', 1, { trouble: troubles }),
  act('overlay', 1),
  act('remake', 1, { name: fc.constantFrom(...OWNERS), copiesMarks: fc.boolean() }),
  act('fill', 1, { name: fc.constantFrom(...OWNERS) }),
  act('own', 2, { name: fc.constantFrom(...OWNERS), kind: fc.constantFrom('claim', 'secret') }),
  act('widget', 2),
);

export const releaseHistories = fc.record({
  found: fc.subarray(FOUND),
  foundBy: fc.constantFrom('client-side', 'server-side', 'create'),
  first: fc.option(sets, { freq: 3 }),
  acts: fc.array(acts, { minLength: 10, maxLength: 10 }),
  last: sets,
});

/** The values of an object that the test compares: its keys, its image or the fields of its schema. */
export function valuesOf({ kind, data, stringData, spec, size, colour }) {
  if (kind === 'Widget') return { size, colour };
  if (kind === 'Deployment') return { v: spec.template.spec.containers[0].image };
  if (kind === 'CustomResourceDefinition')
    return { v: Object.keys(spec.versions[0].schema.openAPIV3Schema.properties).sort().join() };
  const decoded = Object.entries(data ?? {}).map(([key, value]) => [key, kind === 'Secret' ? atob(`${value}`) : value]);
  return { ...Object.fromEntries(decoded), ...stringData };
}

/** The objects that exist, by name, without the release's own Secrets and those that are being deleted. */
export async function stateOf(ns: Namespace, { far, group }) {
  const list = async (objects, kind) => (await objects.list(kind)).map((object) => ({ ...object, kind }));
  const kinds = ['ConfigMap', 'Secret', 'PersistentVolumeClaim', 'Deployment'];
  const lists = await Promise.all([ns, ns.neighbour(far)].flatMap((each) => kinds.map((kind) => list(each, kind))));
  const definition = await ns.find(`customresourcedefinition/widgets.${group}`);
  const objects = [
    ...lists.flat().filter(({ metadata }) => !metadata.name.includes('.')),
    ...(definition ? [definition, ...(await ns.list(`widgets.${group}`))] : []),
  ].filter(({ metadata }) => !metadata.deletionTimestamp);
  return new Map(
    objects.map((object) => [object.metadata.name, { object, uid: object.metadata.uid, values: valuesOf(object) }]),
  );
}

/** The result's `trouble` says which signal or 403 was injected, if the run got that far. */
export async function runWithTrouble(
  ns: Namespace,
  proxy,
  args: string[],
  input: Manifest[],
  { signal, atWrite, deniesRequest } = {},
) {
  const running = ns.start([...args, '--concurrency=1', '--timeout=1m', '-o=json'], {
    input,
    kubeconfig: proxy.kubeconfig,
  });
  const seen = { requests: 0, writes: 0, denied: '' };
  proxy.inject(({ method, path, query }) => {
    if (++seen.requests === deniesRequest) seen.denied = `${method} ${path}`;
    if (seen.denied === `${method} ${path}`) return { type: 'status', code: 403 };
    if (method !== 'GET' && !query.has('dryRun') && ++seen.writes === atWrite) running.signal(signal);
    return signal === 'SIGKILL' && seen.writes >= atWrite && { type: 'cut' };
  });
  const result = await running.result;
  await expireLock(ns);
  const signalled = seen.writes >= atWrite ? `${signal} at write ${atWrite}` : '';
  return { ...result, trouble: seen.denied ? `denied ${seen.denied}` : signalled };
}
