// The oracle is the cluster: each set is applied, and the wait says what became of it.
import fc from 'fast-check';
import { apply } from '../support/applying.js';
import { configMap, deployment, manifest, secret, statefulSet } from '../support/manifests.js';
import { foreseen, fromSecret, labelled, limitRange, quota, underQuota, untilRefused } from '../support/preflight.js';
import { test } from '../support/test.js';

const SEED = Number(process.env.E2E_SEED ?? 1);
const COUNT = Number(process.env.E2E_PREFLIGHTS ?? 12);

const limited = (cpu) => ({ container: { resources: { requests: { cpu: '10m' }, limits: { cpu } } } });
const volume = (source) => ({
  container: { volumeMounts: [{ name: 'v', mountPath: '/v' }] },
  pod: { volumes: [{ name: 'v', configMap: source }] },
});

/** What a workload may have, and the causes that dropping it mends. */
const TRAITS = {
  secret: [{ container: fromSecret('db', 'password') }, ['MissingSecret', 'MissingKey']],
  optional: [{ container: { envFrom: [{ secretRef: { name: 'extra', optional: true } }] } }, []],
  mount: [volume({ name: 'settings' }), ['MissingConfigMap']],
  account: [{ pod: { serviceAccountName: 'shop' } }, ['MissingServiceAccount']],
  hostIpc: [{ pod: { hostIPC: true } }, ['PodSecurityViolated']],
  big: [limited('600m'), ['LimitRangeViolated']],
  many: [{ replicas: 3 }, ['QuotaExceeded']],
};

const sometimes = (...values) => fc.constantFrom(undefined, ...values);
const surroundings = fc.record({
  key: sometimes('password', 'other'),
  hasSettings: fc.boolean(),
  hasAccount: fc.boolean(),
  level: sometimes('baseline', 'privileged'),
  maxCpu: sometimes('500m', '1'),
  pods: sometimes('2', '3'),
});
const worlds = fc.record({
  before: surroundings,
  brought: fc.tuple(surroundings, fc.subarray(['key', 'hasSettings', 'hasAccount', 'level', 'maxCpu', 'pods'])),
  traits: fc.subarray(Object.keys(TRAITS), { minLength: 2 }),
  isStateful: fc.boolean(),
});

function objectsOf(ns, { key, hasSettings, hasAccount, level, maxCpu, pods }) {
  return [
    key && secret('db', { [key]: 'x' }),
    hasSettings && configMap('settings'),
    hasAccount && manifest('v1', 'ServiceAccount', 'shop'),
    level && labelled(ns, level),
    maxCpu && limitRange({ max: { cpu: maxCpu }, default: { cpu: '50m' }, defaultRequest: { cpu: '10m' } }),
    pods && quota({ pods }),
  ].filter(Boolean);
}

function workloadOf(name, traits, isStateful) {
  const parts = traits.map((trait) => TRAITS[trait][0]);
  const merged = (pick) => Object.assign({}, ...parts.map(pick));
  const options = {
    ...merged((part) => part),
    container: merged((part) => part.container),
    pod: merged((part) => part.pod),
  };
  return isStateful ? statefulSet(name, { ...options, podManagementPolicy: 'Parallel' }) : deployment(name, options);
}

async function arrange(ns, before) {
  await ns.apply(objectsOf(ns, before));
  if (before.pods) await underQuota(ns, { pods: before.pods });
  if (before.level === 'baseline') await untilRefused(ns, TRAITS.hostIpc[0], /PodSecurity/);
  if (before.maxCpu) await untilRefused(ns, limited('2'), /maximum cpu/);
}

test.concurrent.for(fc.sample(worlds, { seed: SEED, numRuns: COUNT }))(
  'each fault that is foreseen happens, and a set that becomes ready had none (%#)',
  { timeout: 180_000 },
  async ({ before, brought: [changes, fields], traits: all, isStateful }, { ns, expect }) => {
    await arrange(ns, before);
    const brought = objectsOf(ns, Object.fromEntries(fields.map((field) => [field, changes[field]])));
    const [everForeseen, happened] = [new Set(), new Set()];
    // One fault hides the next, so the one that happens is mended and a new workload tried.
    for (let [round, traits] = [0, all]; ; round++) {
      const workload = workloadOf(`web${round}`, traits, isStateful);
      const findings = (await foreseen(ns, [...brought, workload])).map((each) => each.split(' ')[1]);
      for (const reason of findings) everForeseen.add(reason);
      const { code, report, output } = await apply(
        ns,
        [...brought, workload],
        '--force-conflicts',
        '--preflight=off',
        '--grace=4s',
        '-o=json',
      );
      if (code === 0) {
        expect(findings).toEqual([]);
        break;
      }
      const reasons = report.objects.flatMap(({ causes }) => causes.map(({ reason }) => reason));
      const culprit = traits.find((trait) => TRAITS[trait][1].some((reason) => reasons.includes(reason)));
      expect(culprit, output).toBeDefined();
      for (const reason of reasons) happened.add(reason);
      traits = traits.filter((trait) => trait !== culprit);
      await ns.delete(`${workload.kind}/${workload.metadata.name}`);
      await ns.until(async () => (await ns.list('pod')).length === 0);
    }
    expect([...happened]).toEqual(expect.arrayContaining([...everForeseen]));
  },
);
