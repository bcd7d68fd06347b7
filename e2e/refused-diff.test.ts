import { describe } from 'vitest';
import { apply, diff, exits, idle } from './support/applying.js';
import { container, job, manifest, NEXT_IMAGE, service, statefulSet } from './support/manifests.js';
import { test } from './support/test.js';

/** The server stores none of this as it is written. */
const SPELLED_OUT = {
  pod: { hostIPC: false, hostNetwork: false, nodeSelector: {}, tolerations: [], priorityClassName: '' },
  container: {
    stdin: false,
    resources: { requests: { cpu: 0.5, memory: '1024Mi' } },
    env: [
      { name: 'EMPTY', value: '' },
      { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    ],
  },
};
const PLAIN = {
  container: {
    resources: { requests: { cpu: '500m', memory: '1Gi' } },
    env: [{ name: 'EMPTY' }, SPELLED_OUT.container.env[1]],
  },
};
const POD = 'spec.template.spec';

const db = (storage: string) =>
  statefulSet('db', {
    ...SPELLED_OUT,
    replicas: 0,
    volumeClaimTemplates: [
      { metadata: { name: 'data' }, spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } } },
    ],
  });
const policy = (port: number) =>
  manifest('networking.k8s.io/v1', 'NetworkPolicy', 'web', {
    spec: { podSelector: {}, ingress: [{ ports: [{ port: 80 }, { port }] }] },
  });
const binding = (name: string) =>
  manifest('rbac.authorization.k8s.io/v1', 'RoleBinding', 'readers', {
    roleRef: { kind: 'ClusterRole', name },
    subjects: [{ kind: 'User', name: 'ann' }],
  });

const pathsIn = ({ report }) => report.objects.flatMap(({ fields }) => fields.map(({ path }) => path));

const OF_AN_EDIT = [
  ['an invalid value', idle('web', SPELLED_OUT), idle('web', { ...SPELLED_OUT, replicas: -1 }), ['spec.replicas']],
  ['a claim template', db('1Gi'), db('2Gi'), ['spec.volumeClaimTemplates']],
  ['a list that is replaced whole', policy(81), policy(70_000), ['spec.ingress']],
  ["a binding's role", binding('view'), binding('edit'), ['roleRef.name']],
] as const;

/** The changed values, since a list without keys is reported whole. */
const linesIn = ({ report }) => report.objects.flatMap(({ unified }) => unified.match(/^[+-] .*/gm) ?? []);

describe.concurrent('a refused diff shows only what changes', () => {
  test.for(OF_AN_EDIT)('for %s', async ([, before, after, paths], { ns, expect }) => {
    await exits(0, apply(ns, [before]));
    const result = await exits(2, diff(ns, [after], '-o=json'));
    expect([pathsIn(result), linesIn(result).length]).toEqual([paths, 2]);
  });

  test.for(OF_AN_EDIT)('for %s, to a user who may only read', async ([, before, after], { ns, expect }) => {
    await exits(0, apply(ns, [before]));
    const kubeconfig = await ns.kubeconfigFor([{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]);
    const result = await ns.plugin(['diff', '-f', '-', '-o=json'], { kubeconfig, input: [after] });
    expect([result.code, linesIn(result)]).toEqual([2, [expect.any(String), expect.any(String)]]);
  });

  test.for(['ours', 'kubectl'])(
    'where zero values are new, and the last apply was by %s',
    async (tool, { ns, expect }) => {
      await (tool === 'ours' ? exits(0, apply(ns, [idle('web', PLAIN)])) : ns.kubectlApply(idle('web', PLAIN)));
      const pod = { ...SPELLED_OUT.pod, automountServiceAccountToken: false };
      const after = idle('web', { ...SPELLED_OUT, pod, minReadySeconds: -1 });
      expect(pathsIn(await exits(2, diff(ns, [after], '-o=json')))).toEqual([
        'spec.minReadySeconds',
        `${POD}.automountServiceAccountToken`,
      ]);
    },
  );

  test("for a Job's template", async ({ ns, expect }) => {
    await ns.apply(job('task', { ...PLAIN, suspend: true }), 'rollout-await');
    const after = job('task', { ...SPELLED_OUT, suspend: true, image: NEXT_IMAGE });
    expect(pathsIn(await exits(2, diff(ns, [after], '-o=json')))).toEqual([expect.stringMatching(/\.image$/)]);
  });

  test('for a default that is no longer written, a new container and an unknown field', async ({ ns, expect }) => {
    await exits(0, apply(ns, [idle('web', { revisionHistoryLimit: 10 })]));
    const after = idle('web', { replica: 2, pod: { containers: [container('app'), container('b', { tty: false })] } });
    const result = await exits(2, diff(ns, [after], '-o=json'));
    expect(pathsIn(result)).toEqual(['spec.replica', expect.stringMatching(/containers\[name="?b/)]);
    expect(linesIn(result).join()).not.toContain('tty');
  });

  test('for empty values that the server fills in', async ({ ns, expect }) => {
    const web = (more: object) =>
      service('web', { sessionAffinity: '', ports: [{ port: 80, targetPort: 0 }], ...more });
    await exits(0, apply(ns, [web({})], '--wait=false'));
    expect(pathsIn(await exits(2, diff(ns, [web({ clusterIP: 'None' })], '-o=json')))).toEqual(['spec.clusterIP']);
  });
});
