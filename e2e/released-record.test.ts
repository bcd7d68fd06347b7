// The fixture is the objects of a namespace in which 74d5ab3 took over a Deployment, upgraded twice and then failed.
import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { apply, exits } from './support/applying.js';
import { manifest } from './support/manifests.js';
import { command, keptIn, namesOf, PARENT } from './support/releasing.js';
import { test } from './support/test.js';

/** The record's ID and checksums depend on its namespace. */
const NAMESPACE = 'stored-release';

const stored = readFileSync(new URL('released/release-format-1.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

/** The server chooses UIDs, so they are the one thing in the record that is rewritten. */
async function restore(home) {
  const parent = stored.find(({ metadata }) => metadata.name === PARENT);
  let record = gunzipSync(Buffer.from(parent.data.record, 'base64')).toString();
  for (const object of stored.filter((each) => each !== parent)) {
    const { uid, managedFields, ...metadata } = object.metadata;
    const ref = `${object.kind}/${metadata.name}`;
    await home.apply({ ...object, metadata });
    await home.patch(ref, { metadata: { managedFields } });
    record = record.replace(uid, (await home.get(ref)).metadata.uid);
  }
  const { uid: _, managedFields: __, ...metadata } = parent.metadata;
  await home.apply({ ...parent, metadata, data: { record: gzipSync(record).toString('base64') } });
}

test('a release in record format 1 opens, rolls back and is pruned', async ({ ns, expect }) => {
  await ns.apply(manifest('v1', 'Namespace', NAMESPACE));
  const home = ns.neighbour(NAMESPACE);
  await restore(home);
  const run = (...words) => exits(0, command(ns, ...words, '-n', NAMESPACE, '-o=json'));

  const { revisions } = (await run('history', 'shop')).report.releases[0];
  expect(revisions.map(({ action, outcome }) => `${action} ${outcome}`)).toEqual([
    'found found',
    'upgrade ready',
    'upgrade ready',
    'upgrade failed',
  ]);

  expect((await run('rollback', 'shop')).report.release.restores).toBe(3);
  await run('rollback', 'shop', '--to-revision=2');
  expect([
    (await home.get('deployment/web')).spec.template.spec.containers[0].image,
    atob((await home.get('secret/password')).data.p),
    await home.find('configmap/added'),
  ]).toEqual(['busybox:1.36', 'value-1', undefined]);

  const set = ['settings', 'a', 'b'].map((name) => manifest('v1', 'ConfigMap', name));
  const pruned = await exits(0, apply(ns, set, '--release=shop', '--allow-mass-prune', '-n', NAMESPACE, '-o=json'));
  expect(keptIn(pruned)).toEqual(['marked KeepMarker', 'shared NotOurs']);
  expect([await namesOf(home, 'configmap'), await home.list('deployment'), await home.find('secret/password')]).toEqual(
    [['a', 'b', 'hook', 'marked', 'settings', 'shared'], [], undefined],
  );
});
