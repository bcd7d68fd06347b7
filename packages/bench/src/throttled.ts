import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kubeconfigText } from '@rollout-await/testbed';
import { measureAlternately, start } from './measure.js';
import type { Result } from './result.js';
import type { Rig } from './rig.js';
import { applyObjects, configMaps } from './workloads.js';

const NAME = 'few-seats';
const RUNS = 5;

/** As on a shared cluster: two shares of API Priority and Fairness, and no queue. Returns a token that gets them. */
async function tokenWithFewSeats({ api }: Rig): Promise<string | undefined> {
  const create = (apiVersion: string, kind: string, fields: object = {}): Promise<void> =>
    api.apply({ apiVersion, kind, metadata: { name: NAME }, ...fields }, 'bench', NAME);
  const account = { namespace: NAME, name: NAME };
  await applyObjects(api, NAME, []);
  await create('v1', 'ServiceAccount');
  await create('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', {
    subjects: [{ kind: 'ServiceAccount', ...account }],
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
  });
  const limited = {
    nominalConcurrencyShares: 2,
    borrowingLimitPercent: 0,
    lendablePercent: 0,
    limitResponse: { type: 'Reject' },
  };
  await create('flowcontrol.apiserver.k8s.io/v1', 'PriorityLevelConfiguration', {
    spec: { type: 'Limited', limited },
  });
  const rule = {
    subjects: [{ kind: 'ServiceAccount', serviceAccount: account }],
    resourceRules: [{ verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true }],
  };
  await create('flowcontrol.apiserver.k8s.io/v1', 'FlowSchema', {
    spec: { matchingPrecedence: 100, priorityLevelConfiguration: { name: NAME }, rules: [rule] },
  });
  const { status } = await api.core.createNamespacedServiceAccountToken({
    ...account,
    body: { spec: { audiences: [] } },
  });
  return status?.token;
}

export async function applyThrottled(rig: Rig): Promise<Result> {
  const token = await tokenWithFewSeats(rig);
  const server = `https://127.0.0.1:${rig.relay.port}`;
  const kubeconfig = join(rig.testbed.folder, `${NAME}.kubeconfig`);
  writeFileSync(
    kubeconfig,
    kubeconfigText({ ...rig.testbed.connection, server, token, cert: undefined, key: undefined }),
    { mode: 0o600 },
  );
  const words = (tool: string, release: string): string[] => {
    const file = rig.file('throttled.yaml', configMaps(300, release));
    return ['apply', '-f', file, '-n', `${NAME}-${tool}`, `--kubeconfig=${kubeconfig}`];
  };
  const programs = {
    ours: (index: number) => start(rig, [rig.plugin, ...words('ours', `r${index}`)]).done,
    kubectl: (index: number) => start(rig, [rig.kubectl, ...words('kubectl', `r${index}`), '--server-side']).done,
  };
  for (const [tool, run] of Object.entries(programs)) {
    await applyObjects(rig.api, `${NAME}-${tool}`, []);
    await run(-1);
  }
  const samples = await measureAlternately(RUNS, programs);
  const value = samples.ours.ms / samples.kubectl.ms;
  const figures = [{ what: 'time, to `kubectl apply --server-side`', value, unit: 'x' }];
  return { work: 'Apply 300 changed ConfigMaps while throttled', samples, figures };
}
