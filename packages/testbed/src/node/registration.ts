import { PatchStrategy, setHeaderOptions, type V1NodeStatus, V1NodeSystemInfo } from '@kubernetes/client-node';
import type { Client } from '../client.js';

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
] as const;

/** Creates a Node object and keeps it ready for as long as this process lives. */
export async function registerNode(api: Client, facts: NodeFacts): Promise<void> {
  const { name } = facts;
  const labels = { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
  await api.core.createNode({ body: { metadata: { name, labels }, status: statusOf(facts) } });

  async function renew(): Promise<void> {
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: name, leaseDurationSeconds: 40, renewTime };
    const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name }, spec };
    await api.apply(lease, 'kubelet', 'kube-node-lease');
    // After a long outage, the node controller has marked the node's conditions as unknown.
    const node = await api.core.readNode({ name });
    if (node.status?.conditions?.some(({ status }) => status === 'Unknown')) {
      const body = { status: { conditions: statusOf(facts).conditions } };
      await api.core.patchNodeStatus({ name, body }, setHeaderOptions('Content-Type', PatchStrategy.MergePatch));
    }
  }

  const tryToRenew = (): Promise<void> => renew().catch((error: unknown) => console.error(`${name}: ${error}`));
  setInterval(tryToRenew, LEASE_RENEWAL_MS);
  await tryToRenew();
}

function statusOf({ name, pods, logPort, kubeletVersion }: NodeFacts): V1NodeStatus {
  const capacity = { cpu: '8', memory: '32Gi', 'ephemeral-storage': '100Gi', pods: String(pods) };
  const times = { lastHeartbeatTime: new Date(), lastTransitionTime: new Date() };
  return {
    capacity,
    allocatable: capacity,
    conditions: CONDITIONS.map(([type, status, reason, message]) => ({ type, status, reason, message, ...times })),
    addresses: [
      { type: 'InternalIP', address: '127.0.0.1' },
      { type: 'Hostname', address: name },
    ],
    daemonEndpoints: { kubeletEndpoint: { Port: logPort } },
    nodeInfo: Object.assign(new V1NodeSystemInfo(), {
      kubeletVersion,
      operatingSystem: 'linux',
      architecture: 'amd64',
      osImage: 'testbed stand-in',
    }),
  };
}
