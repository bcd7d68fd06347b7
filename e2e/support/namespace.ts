import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { isIP } from 'node:net';
import { delimiter, dirname, join } from 'node:path';
import { ApisApi, AuthorizationV1Api, type V1PolicyRule } from '@kubernetes/client-node';
import {
  type Client,
  type Connection,
  type FaultProxy,
  type FaultProxyOptions,
  kubeconfigText,
  type Relay,
  startFaultProxy,
  startRelay,
} from '@rollout-await/testbed';
import { documents, type Result, type Running, type RunOptions, startChild } from './child.js';
import type { Cluster } from './global-setup.js';
import { type Manifest, manifest } from './manifests.js';
import { Objects } from './objects.js';
import { PLUGIN, type PluginResult, startPlugin } from './plugin.js';
import type { Terminal } from './terminal.js';

export interface PluginOptions extends RunOptions {
  /** Default: an administrator's, with this namespace in its context. */
  readonly kubeconfig?: string;
}

const WORKLOAD_PATHS = [
  '/apis/apps/v1/*/deployments',
  '/apis/apps/v1/*/statefulsets',
  '/apis/apps/v1/*/daemonsets',
  '/apis/batch/v1/*/jobs',
  '/api/v1/*/pods',
];
const RBAC = 'rbac.authorization.k8s.io';
/** Each of these variables would make a test depend on where it is run. */
const IGNORED_VARIABLES =
  /^(CI|CONTINUOUS_INTEGRATION|GITHUB_(ACTIONS|STEP_SUMMARY|OUTPUT|SHA)|HELM_.*|NODE_EXTRA_CA_CERTS|(NO|FORCE)_COLOR|KUBE.*|XDG_.*|(HTTPS?|ALL|NO)_PROXY)$/i;

/** One test's throwaway namespace, with the files and processes that go with it. */
export class Namespace extends Objects {
  /** An API group that no other test uses. Its definitions are deleted with the namespace. */
  readonly group = `${this.name}.example.com`;
  /** The working and home folder of every program that the test runs. */
  readonly folder: string;
  /** An administrator's, with this namespace in its context. */
  readonly kubeconfig: string;
  private readonly cleanups: (() => unknown)[] = [];
  private serial = 0;

  constructor(
    readonly cluster: Cluster,
    api: Client,
    signal: AbortSignal,
  ) {
    super(api, `e2e-${randomBytes(4).toString('hex')}`, signal);
    this.folder = join(cluster.scratch, this.name);
    this.kubeconfig = this.kubeconfigWith({});
  }

  async open(): Promise<void> {
    await this.apply(manifest('v1', 'Namespace', this.name));
    // Pods are refused until the controller has created this account.
    await this.until('serviceaccount/default');
  }

  async close(): Promise<void> {
    await Promise.all(this.cleanups.map((cleanup) => cleanup()));
    const { groups } = await this.api.typed(ApisApi).getAPIVersions();
    for (const { name } of groups.some(({ name }) => name === this.group) ? await this.definitions() : []) {
      this.clusterScoped.add(`/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${name}`);
    }
    // Deleting a namespace takes the server a hundred requests. On a throwaway cluster, stopping its pods is enough.
    const isThrowaway = this.cluster.auditLog !== undefined;
    const paths = isThrowaway
      ? [
          ...[...this.clusterScoped].filter((path) => !path.startsWith('/api/v1/namespaces/')),
          ...WORKLOAD_PATHS.map(
            (each) => `${each.replace('*', `namespaces/${this.name}`)}?propagationPolicy=Background`,
          ),
        ]
      : [...this.clusterScoped];
    await Promise.all(paths.map((path) => this.api.find(path, { method: 'DELETE' })));
    await rm(this.folder, { recursive: true, force: true });
  }

  /** Runs the built plugin to its end. */
  plugin(args: readonly string[], options: PluginOptions = {}): Promise<PluginResult> {
    return this.start(args, options).result;
  }

  /** Starts the built plugin. It is killed if it outlives the test. */
  start(args: readonly string[], options: PluginOptions = {}): Running<PluginResult> {
    return this.killOnClose(startPlugin(args, this.runOptions(options)));
  }

  /** Runs a shell script, with the plugin on its PATH. */
  shell(script: string, options: PluginOptions = {}): Promise<Result> {
    return this.killOnClose(startChild('/bin/sh', ['-c', script], this.runOptions(options))).result;
  }

  /** Runs a shell script in a pseudo-terminal, with the plugin on its PATH. */
  async terminal(script: string, { env, ...options }: PluginOptions = {}): Promise<Terminal> {
    const { Terminal } = await import('./terminal.js');
    const display = { TERM: 'xterm-256color', LC_ALL: undefined, LC_CTYPE: undefined, LANG: 'C.UTF-8' };
    const terminal = new Terminal(script, this.runOptions({ ...options, env: { ...display, ...env } }));
    this.cleanups.push(() => terminal.close());
    return terminal;
  }

  /** Resolves to kubectl's stdout, and rejects if it fails. */
  async kubectl(...args: string[]): Promise<string> {
    return succeeded(await this.runKubectl(args));
  }

  /** The real `kubectl apply`: client-side, unless the flags say otherwise. */
  async kubectlApply(objects: Manifest | readonly Manifest[], ...flags: string[]): Promise<string> {
    // kubectl takes a long stream that starts with a brace for JSON, and trips over its `---`.
    const input = `---\n${documents([objects].flat())}`;
    return succeeded(await this.runKubectl(['apply', '-f', '-', ...flags], { input }));
  }

  /** Runs kubectl, with the plugin on its PATH, whatever the outcome. */
  runKubectl(args: readonly string[], options: PluginOptions = {}): Promise<Result> {
    return this.startKubectl(args, options).result;
  }

  /** Start kubectl only through this: with no HOME, it writes a `.kube` folder where it runs. */
  startKubectl(args: readonly string[], options: PluginOptions = {}): Running {
    const env = { KUBECACHEDIR: join(this.cluster.scratch, 'kubectl-cache'), ...options.env };
    return this.killOnClose(startChild(this.cluster.kubectl, args, this.runOptions({ ...options, env })));
  }

  /** Writes a file under `folder` and returns its path. */
  file(name: string, content: string | Uint8Array | readonly object[]): string {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    const isData = typeof content === 'string' || content instanceof Uint8Array;
    writeFileSync(path, isData ? content : documents(content), { mode: 0o600 });
    return path;
  }

  /** The path of a kubeconfig like the default one, with these changes. */
  kubeconfigWith(changes: Partial<Connection>): string {
    return this.file(
      `.kubeconfig-${this.serial++}`,
      kubeconfigText({ ...this.cluster.connection, ...changes }, this.name),
    );
  }

  /** The path of a kubeconfig for a new ServiceAccount that may do only this, and only here. */
  async kubeconfigFor(rules: readonly V1PolicyRule[]): Promise<string> {
    return this.kubeconfigWith({ token: await this.tokenFor(rules), cert: undefined, key: undefined });
  }

  async tokenFor(rules: readonly V1PolicyRule[]): Promise<string> {
    const name = `limited-${this.serial++}`;
    const subjects = [{ kind: 'ServiceAccount', name, namespace: this.name }];
    await this.apply([
      manifest('v1', 'ServiceAccount', name),
      manifest(`${RBAC}/v1`, 'Role', name, { rules }),
      manifest(`${RBAC}/v1`, 'RoleBinding', name, { subjects, roleRef: { apiGroup: RBAC, kind: 'Role', name } }),
    ]);
    if (rules[0]) await this.untilAllowed(name, rules[0]);
    const request = { namespace: this.name, name, body: { spec: { audiences: [] } } };
    return (await this.api.core.createNamespacedServiceAccountToken(request)).status?.token ?? '';
  }

  /** A fault relay in front of the API server, and a kubeconfig that goes through it. */
  async relay(options: { roundTripMs?: number } = {}): Promise<Relay & { readonly kubeconfig: string }> {
    const { server, serverName } = this.cluster.connection;
    const { hostname: host, port, pathname } = new URL(server);
    const relay = await startRelay({ host, port: Number(port || 443), ...options });
    this.cleanups.push(relay.close);
    const kubeconfig = this.kubeconfigWith({
      server: `https://127.0.0.1:${relay.port}${pathname.replace(/\/$/, '')}`,
      serverName: serverName ?? (isIP(host) && host.startsWith('127.') ? undefined : host),
    });
    return { ...relay, kubeconfig };
  }

  /** A front end that makes single requests fail, and an administrator's kubeconfig that goes through it. */
  async faultProxy(options: Partial<FaultProxyOptions> = {}): Promise<FaultProxy & { readonly kubeconfig: string }> {
    const proxy = await startFaultProxy({ upstream: this.cluster.connection, ...options });
    this.cleanups.push(proxy.close);
    const kubeconfig = this.file(`.kubeconfig-${this.serial++}`, kubeconfigText(proxy.connection, this.name));
    return { ...proxy, kubeconfig };
  }

  /** The authorizer learns of a binding a moment after it is stored. */
  private async untilAllowed(account: string, rule: V1PolicyRule): Promise<void> {
    const [resource, subresource] = rule.resources?.[0]?.split('/') ?? [];
    const what = { group: rule.apiGroups?.[0], resource, subresource, name: rule.resourceNames?.[0] };
    const resourceAttributes = { namespace: this.name, verb: rule.verbs[0], ...what };
    const body = { spec: { user: `system:serviceaccount:${this.name}:${account}`, resourceAttributes } };
    const authorization = this.api.typed(AuthorizationV1Api);
    await this.until(async () => (await authorization.createSubjectAccessReview({ body })).status?.allowed);
  }

  private async definitions(): Promise<Manifest['metadata'][]> {
    const all = await this.list('customresourcedefinition');
    return all.map(({ metadata }) => metadata).filter(({ name }) => name.endsWith(`.${this.group}`));
  }

  private runOptions({ kubeconfig = this.kubeconfig, env, ...options }: PluginOptions): RunOptions {
    const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !IGNORED_VARIABLES.test(name)));
    const programs = [PLUGIN, process.execPath, this.cluster.kubectl];
    const PATH = [...programs.map((path) => dirname(path)), process.env.PATH].join(delimiter);
    return {
      cwd: this.folder,
      ...options,
      env: { ...inherited, PATH, HOME: this.folder, KUBECONFIG: kubeconfig, ...env },
    };
  }

  private killOnClose<T>(child: Running<T>): Running<T> {
    this.cleanups.push(() => {
      child.signal('SIGKILL');
      return child.result;
    });
    return child;
  }
}

function succeeded({ code, stdout, stderr }: Result): string {
  if (code !== 0) throw new Error(`kubectl failed (${code}): ${stderr}`);
  return stdout;
}
