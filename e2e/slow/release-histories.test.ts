// The checks know none of the product's rules. They hold the cluster against what was written, and against the report.
import fc from 'fast-check';
import type { ExpectStatic } from 'vitest';
import { exits } from '../support/applying.js';
import { configMap, type Manifest, manifest, secret } from '../support/manifests.js';
import type { Namespace } from '../support/namespace.js';
import { objectNamed, releaseHistories, runWithTrouble, stateOf, valuesOf } from '../support/release-histories.js';
import { claim, command, FAILING, maps, PART_OF, preview, withMetadata } from '../support/releasing.js';
import { test } from '../support/test.js';

const SEED = Number(process.env.E2E_SEED ?? 1);
const COUNT = Number(process.env.E2E_RELEASES ?? 8);
const INSIST = ['--allow-mass-prune', '--force-conflicts'];
const RELEASE = 'release.rollout-await/name';

const nameOf = ({ metadata }) => metadata.name;
const withoutTheirs = ({ theirs: _, ...values }) => values;

/** The objects that a report says that it has left as they are. */
function leftAloneBy({ kept = [], warnings = [] } = {}) {
  const warned = warnings.flatMap((text) => /^\S+\/(\S+) is left as it is/.exec(text)?.[1] ?? []);
  return [...kept.map(({ name }) => name), ...warned];
}

async function play(ns: Namespace, { found, foundBy, first, acts, last }, expect: ExpectStatic) {
  const places = { home: ns.name, far: `${ns.name}-far`, group: ns.group };
  const staging = `${ns.name}-staging`;
  await ns.apply([places.far, staging].map((name) => manifest('v1', 'Namespace', name)));
  const proxy = await ns.faultProxy();
  const look = () => stateOf(ns, places);
  const log: string[] = [];
  const check = (actual, what: string) => expect(actual, `${log.join('\n')}\n${what}`);

  /** What strangers have written, by the object's name. */
  const theirs = new Map<string, { uid: string; values: object }>();
  /** The values of the objects in the last state that worked, and in each revision that did. */
  let good = new Map<string, object>();
  const revisionStates = new Map<number, typeof good>();
  let lastRevision = 0;
  /** The values of what was there before, until a set that has it succeeds. */
  const asFound = new Map<string, object>();
  /** The UIDs of what there was when there was last no release. */
  let uninstalled: string[] = [];
  /** The state to which a rollback that was cut short was going. */
  let unfinished: typeof good | undefined;

  /** To apply a schema that lacks a field which is in use is the user's own choice, so no set does. */
  function setOf({ names, v }) {
    const isWide = [...theirs.values()].some(({ values }) => 'colour' in values);
    return ['base', ...names].map((name) => objectNamed(name, name === 'crd' && isWide ? '2' : v, places));
  }

  /** The set's objects, and those that no release has touched. */
  function goodStateIn(state, set: readonly Manifest[]) {
    const counted = [...state].filter(
      ([name, { object }]) => set.map(nameOf).includes(name) || !object.metadata.annotations?.[RELEASE],
    );
    return new Map(counted.map(([name, { values }]) => [name, withoutTheirs(values)]));
  }

  /** Runs a command, checks what holds however it ends, and notes the revisions that it has made. */
  async function step(args: string[], set: Manifest[], trouble = undefined) {
    const before = await look();
    const goodBefore = good;
    const result = await runWithTrouble(ns, proxy, args, set, trouble);
    const words = set.map((object) => `${nameOf(object)}=${Object.values(valuesOf(object))}`);
    log.push(
      [...args, ...words, result.trouble, `exits ${result.code}`, result.report?.error?.message.slice(0, 120)].join(
        ' ',
      ),
    );
    const after = await look();
    for (const [name, wrote] of theirs) check(after.get(name), `a stranger's ${name} is lost`).toMatchObject(wrote);

    const revisions = (await command(ns, 'history', 'shop', '-o=json')).report.releases?.[0].revisions ?? [];
    const made = revisions.filter(({ revision }) => revision > lastRevision);
    for (const { revision, action, outcome, restores } of made) {
      if (outcome === 'ready') good = restores ? revisionStates.get(restores) : goodStateIn(after, set);
      if (outcome === 'ready') for (const object of set) asFound.delete(nameOf(object));
      if (outcome === 'ready' || action === 'found') revisionStates.set(revision, good);
    }
    if (revisions.length === 0) {
      good = goodStateIn(after, []);
      uninstalled = Array.from(after.values(), ({ uid }) => uid);
    }
    if (made.length > 0) unfinished = undefined;
    lastRevision = revisions.at(-1)?.revision ?? 0;
    const leftAlone = leftAloneBy(result.report?.rollback ?? result.report);
    return { ...result, before, after, goodBefore, leftAlone, revision: made.at(-1) };
  }

  function checkNothingElse({ after, leftAlone }, wanted: readonly string[], strays = uninstalled) {
    const isOurs = ({ metadata }) =>
      metadata.labels?.[PART_OF] && !theirs.has(metadata.name) && !strays.includes(metadata.uid);
    const ours = [...after.values()]
      .map(({ object }) => object)
      .filter(isOurs)
      .map(nameOf);
    check(
      ours.filter((name) => ![...wanted, ...leftAlone].includes(name)),
      'objects are left over',
    ).toEqual([]);
  }

  function checkRestored({ after, leftAlone }, state: typeof good) {
    for (const [name, values] of state) {
      const now = after.get(name)?.values;
      if (!leftAlone.includes(name)) check(now && withoutTheirs(now), `${name} is not as it was`).toEqual(values);
    }
  }

  async function apply(set: Manifest[], trouble = undefined, ...flags: string[]) {
    const foreseen = await preview(ns, set, ...INSIST, '-o=json');
    const args = ['apply', '-f', '-', '--release=shop', '--stable-for=0', ...INSIST, ...flags];
    const result = await step(args, set, trouble);
    const { code, report, before, after } = result;
    if (!result.trouble) check([code, foreseen.code], 'the set is refused').not.toContain(2);
    if (report?.rollback?.outcome === 'ready') checkRestored(result, result.goodBefore);
    if (code !== 0) return;
    for (const object of set)
      check(after.get(nameOf(object))?.values, `${nameOf(object)} is not as applied`).toMatchObject(valuesOf(object));
    checkNothingElse(result, set.map(nameOf));
    if (result.trouble) return;
    checkRestored({ after, leftAlone: [] }, asFound);
    const shown = foreseen.report.objects.filter(({ change, kind }) => change === 'deleted' && kind !== 'Job');
    const deleted = [...before.keys()].filter((name) => !after.has(name));
    check(deleted.sort(), 'diff showed other deletions').toEqual(shown.map(({ name }) => name).sort());
  }

  async function rollback(trouble) {
    const meant = unfinished;
    const result = await step(['rollback', 'shop', '--stable-for=0', '--force-conflicts'], [], trouble);
    const { code, revision, report } = result;
    if (code === 130 || (code !== 0 && revision?.outcome !== 'ready'))
      unfinished = meant ?? revisionStates.get(revision?.restores);
    if (code !== 0) return;
    const state = meant ?? revisionStates.get(report.release.restores);
    checkRestored(result, state);
    checkNothingElse(result, [...state.keys()]);
  }

  async function uninstall(trouble) {
    const strays = uninstalled;
    const result = await step(['uninstall', 'shop'], [], trouble);
    if (result.code !== 0) return;
    checkNothingElse(result, [], strays);
    checkRestored({ after: result.after, leftAlone: [] }, asFound);
  }

  /** Another environment under the same name. */
  async function overlay() {
    const set = maps('base', 'a').map((object) => withMetadata(object, { namespace: staging }));
    const before = await look();
    await ns.plugin(['apply', '-f', '-', '--release=shop'], { input: set });
    log.push('another overlay is applied');
    const after = await look();
    const briefly = (state) => Array.from(state, ([name, { uid, values }]) => ({ name, uid, values }));
    check(briefly(after), 'another overlay has changed this one').toEqual(briefly(before));
  }

  async function strangerWrites(object: Manifest, values: object, isClientSide = false) {
    await (isClientSide ? ns.kubectlApply(object) : ns.apply(object, 'stranger'));
    log.push(`a stranger writes ${nameOf(object)}, with ${Object.keys(object.metadata)}`);
    theirs.set(nameOf(object), { uid: (await look()).get(nameOf(object)).uid, values });
  }

  async function stranger({ act, name, copiesMarks, kind }, serial: number) {
    const state = await look();
    if (act === 'widget') {
      const fields = state.get(`widgets.${ns.group}`)?.values.v.split(',');
      const values = Object.fromEntries(fields?.map((field) => [field, 'theirs']) ?? []);
      if (fields) await strangerWrites(manifest(`${ns.group}/v1`, 'Widget', `widget-${serial}`, values), values);
      return;
    }
    const { object: live, uid } = state.get(name) ?? {};
    const { apiVersion, kind: liveKind, metadata } = objectNamed(name, '', places);
    if (act === 'own') {
      const ownerReferences = [{ apiVersion, kind: liveKind, name, uid }];
      const owned = kind === 'claim' ? claim(`claim-${serial}`) : secret(`secret-${serial}`);
      if (live) await strangerWrites(withMetadata(owned, { namespace: metadata.namespace, ownerReferences }), {});
      return;
    }
    const isOwner = [...state.values()].some(({ object }) => object.metadata.ownerReferences?.[0].uid === uid);
    if (act === 'remake' && live && !isOwner) {
      log.push(`a stranger deletes ${name}`);
      await ns.neighbour(metadata.namespace).delete(`${liveKind}/${name}`);
      for (const each of [good, asFound, ...revisionStates.values()]) each.delete(name);
    }
    const marks = copiesMarks && { labels: live?.metadata.labels, annotations: live?.metadata.annotations };
    const values = { theirs: 'the only copy' };
    const filled = liveKind === 'Secret' ? secret(name, values) : configMap(name, values);
    await strangerWrites(withMetadata(filled, { ...metadata, ...(!isOwner && marks) }), values);
  }

  const earlier = found.map((name) => objectNamed(name, '0', places));
  if (foundBy === 'server-side') await ns.apply(earlier, 'pipeline');
  else if (earlier.length > 0)
    await ns.kubectl(foundBy === 'create' ? 'create' : 'apply', '-f', ns.file('found.json', earlier));
  log.push(`found by ${foundBy}: ${found}`);
  await strangerWrites(
    configMap('shared', { theirs: 'the only copy' }),
    { theirs: 'the only copy' },
    foundBy === 'client-side',
  );
  good = goodStateIn(await look(), []);
  for (const [name, values] of good) asFound.set(name, values);

  if (first) await apply(setOf(first));
  for (const [serial, each] of acts.entries()) {
    const { act, set, trouble, undoes } = each;
    if (act === 'apply') await apply(setOf(set), trouble);
    else if (act === 'fail') await apply([...setOf(set), FAILING], trouble, `--rollback-on-failure=${undoes}`);
    else if (act === 'rollback') await rollback(trouble);
    else if (act === 'uninstall') await uninstall(trouble);
    else if (act === 'overlay') await overlay();
    else await stranger(each, serial);
  }
  await apply(setOf(last));
  await exits(0, preview(ns, setOf(last)));
}

test.concurrent.for(fc.sample(fc.noBias(releaseHistories), { seed: SEED, numRuns: COUNT }))(
  "history %# loses nothing of a stranger's, rolls back to what was, and exits 0 only if the cluster matches",
  { timeout: 600_000 },
  (history, { ns, expect }) => play(ns, history, expect),
);
