import type { Api } from '../api.js';
import { timestamp } from './time.js';

export interface NodeFacts {
  readonly name: string;
  readonly pods: number;
  readonly logPort: number;
  readonly kubeletVersion: string;
}

const LEASE_RENEWAL_MS = 10_000;
const CONDITIONS = [
  ['MemoryPressure', 'False', 'KubeletHasSufficientMemory', 'kubelet has sufficient memory available'],
  ['DiskPressure', 'False', 'KubeletHasNoDiskPressure', 'kubelet has no disk pressure'],
  ['PIDPressure', 'False', 'KubeletHasSufficientPID', 'kubelet has sufficient PID available'],
  ['Ready', 'True', 'KubeletReady', 'kubelet is posting ready status'],
];

/** Creates a Node object and keeps it ready for as long as this process lives. */
export async function keepNode(api: Api, facts: NodeFacts): Promise<void> {
  const { name } = facts;
  const labels = { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
  await api.json('/api/v1/nodes', { method: 'POST', body: { metadata: { name, labels }, status: statusOf(facts) } });

  async function renew(): Promise<void> {
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: name, leaseDurationSeconds: 40, renewTime };
    await api.json(`/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${name}?fieldManager=kubelet`, {
      method: 'PATCH',
      patch: 'apply',
      body: { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name }, spec },
    });
    // After a long outage the node controller has given up on us.
    const node = await api.json<{ status: ReturnType<typeof statusOf> }>(`/api/v1/nodes/${name}`);
    if (node.status.conditions.some(({ status }) => status === 'Unknown')) {
      await api.json(`/api/v1/nodes/${name}/status`, { method: 'PATCH', body: { status: statusOf(facts) } });
    }
  }

  const tryToRenew = (): Promise<void> => renew().catch((error: unknown) => console.error(`${name}: ${error}`));
  setInterval(tryToRenew, LEASE_RENEWAL_MS);
  await tryToRenew();
}

function statusOf({ name, pods, logPort, kubeletVersion }: NodeFacts): {
  conditions: { status?: string }[];
  [field: string]: unknown;
} {
  const capacity = { cpu: '8', memory: '32Gi', 'ephemeral-storage': '100Gi', pods: String(pods) };
  const times = { lastHeartbeatTime: timestamp(), lastTransitionTime: timestamp() };
  return {
    capacity,
    allocatable: capacity,
    conditions: CONDITIONS.map(([type, status, reason, message]) => ({ type, status, reason, message, ...times })),
    addresses: [
      { type: 'InternalIP', address: '127.0.0.1' },
      { type: 'Hostname', address: name },
    ],
    daemonEndpoints: { kubeletEndpoint: { Port: logPort } },
    nodeInfo: { kubeletVersion, operatingSystem: 'linux', architecture: 'amd64', osImage: 'testbed stand-in' },
  };
}
