import { createPublicKey, generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAuthority, issueClientCertificate, issueServerCertificate, type KeyPair } from './certificates.js';
import { type Connection, kubeconfigText } from './connection.js';
import type { Program } from './supervisor.js';

export interface Ports {
  readonly api: number;
  readonly etcd: number;
  readonly etcdPeer: number;
}

export interface Credentials {
  readonly ca: KeyPair;
  readonly serving: KeyPair;
  readonly admin: Connection;
}

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['ResponseStarted', 'ResponseComplete'],
  rules: [{ level: 'None', users: ['system:apiserver', 'control-plane'] }, { level: 'Metadata' }],
};

/** Writes the files that the programs below name, and the administrator's kubeconfig. */
export async function writeConfiguration(
  folder: string,
  ports: Ports,
): Promise<Credentials & { internal: Connection }> {
  const ca = await createAuthority();
  const serving = await issueServerCertificate(ca);
  const kubeletClient = await issueClientCertificate(ca, 'kube-apiserver');
  const signing = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;
  const user = (): Connection => ({
    server: `https://127.0.0.1:${ports.api}`,
    ca: ca.cert,
    token: randomBytes(24).toString('hex'),
  });
  const admin = user();
  const internal = user();
  const files = {
    'ca.crt': ca.cert,
    'ca.key': ca.key,
    'serving.pem': serving.cert + serving.key,
    'kubelet-client.pem': kubeletClient.cert + kubeletClient.key,
    'signing.key': signing.export({ type: 'sec1', format: 'pem' }),
    'signing.pub': createPublicKey(signing).export({ type: 'spki', format: 'pem' }),
    'tokens.csv': `${admin.token},admin,1,system:masters\n${internal.token},control-plane,2,system:masters\n`,
    'audit-policy.json': JSON.stringify(AUDIT_POLICY),
    kubeconfig: kubeconfigText(admin),
    'control-plane.kubeconfig': kubeconfigText(internal),
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content, { mode: 0o600 });
  return { ca, serving, admin, internal };
}

export function etcd(bin: string, ports: Ports): Program {
  const client = `http://127.0.0.1:${ports.etcd}`;
  const peer = `http://127.0.0.1:${ports.etcdPeer}`;
  const flags = {
    'data-dir': 'etcd',
    'listen-client-urls': client,
    'advertise-client-urls': client,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
    // A single member still waits for an election before it serves.
    'heartbeat-interval': 20,
    'election-timeout': 100,
  };
  // These are variables and not flags, because an etcd that does not know a variable ignores it.
  return program(bin, 'etcd', flags, {
    ETCD_UNSAFE_NO_FSYNC: 'true',
    ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL: '1s',
    ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }),
  });
}

export function apiServer(bin: string, ports: Ports, extra: readonly string[]): Program {
  const server = program(bin, 'kube-apiserver', {
    'etcd-servers': `http://127.0.0.1:${ports.etcd}`,
    'bind-address': '127.0.0.1',
    'secure-port': ports.api,
    // Endpoints may not hold a loopback address.
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': '10.96.0.0/16',
    'tls-cert-file': 'serving.pem',
    'tls-private-key-file': 'serving.pem',
    'client-ca-file': 'ca.crt',
    'token-auth-file': 'tokens.csv',
    'authorization-mode': 'RBAC',
    'allow-privileged': true,
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': 'signing.pub',
    'service-account-signing-key-file': 'signing.key',
    'kubelet-preferred-address-types': 'InternalIP',
    'kubelet-certificate-authority': 'ca.crt',
    'kubelet-client-certificate': 'kubelet-client.pem',
    'kubelet-client-key': 'kubelet-client.pem',
    'audit-policy-file': 'audit-policy.json',
    'audit-log-path': 'audit.jsonl',
    'audit-log-maxsize': 1000,
  });
  return { ...server, args: [...server.args, ...extra] };
}

const CLIENT_FLAGS = {
  kubeconfig: 'control-plane.kubeconfig',
  'leader-elect': false,
  'secure-port': 0,
  'kube-api-qps': 2000,
  'kube-api-burst': 4000,
};

export function controllerManager(bin: string): Program {
  return program(bin, 'kube-controller-manager', {
    ...CLIENT_FLAGS,
    'root-ca-file': 'ca.crt',
    'service-account-private-key-file': 'signing.key',
    'cluster-signing-cert-file': 'ca.crt',
    'cluster-signing-key-file': 'ca.key',
    // The default is a system folder, which it would try to create.
    'flex-volume-plugin-dir': 'volume-plugins',
  });
}

export function scheduler(bin: string): Program {
  return program(bin, 'kube-scheduler', CLIENT_FLAGS);
}

function program(bin: string, name: string, flags: object, env: NodeJS.ProcessEnv = {}): Program {
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  // Nothing is inherited: a proxy or an ETCD_ variable of the user's would redirect the cluster.
  return { name, command: join(bin, name), args, env: { GOGC: '200', ...env } };
}
