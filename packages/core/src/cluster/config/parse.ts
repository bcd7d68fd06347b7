import path from 'node:path';
import { CORE_SCHEMA, loadAll, Type, YAMLException } from 'js-yaml';
import { decodeText } from '../../model/encoding.js';
import { InputError } from '../../model/errors.js';
import { ConfigFields } from './fields.js';
import type { AuthProviderEntry, ClusterEntry, ExecEntry, FileOrData, Kubeconfig, UserEntry } from './kubeconfig.js';

/** Reads one kubeconfig. Relative paths in it start from the file's folder. */
export function parseKubeconfig(bytes: Uint8Array, file: string): Kubeconfig {
  const root = new ConfigFields(parseConfigYaml(decodeText(bytes, file), file), file);
  if ((root.text('kind') ?? 'Config') !== 'Config' || (root.text('apiVersion') ?? 'v1') !== 'v1') {
    throw new InputError(`${file} is not a kubeconfig: it should have apiVersion v1 and kind Config`);
  }
  const folder = path.dirname(path.resolve(file));

  function named<T>(noun: string, read: (entry: ConfigFields) => T): Map<string, T> {
    const entries = new Map<string, T>();
    for (const item of root.maps(`${noun}s`)) {
      const name = item.text('name') ?? '';
      if (entries.has(name)) throw new InputError(`${file} defines the ${noun} "${name}" twice; remove one`);
      entries.set(name, read(item.map(noun)));
    }
    return entries;
  }

  return {
    source: file,
    currentContext: root.text('current-context'),
    clusters: named('cluster', (entry) => readCluster(entry, folder)),
    users: named('user', (entry) => readUser(entry, folder, path.resolve(file))),
    contexts: named('context', (entry) => ({
      cluster: entry.text('cluster'),
      user: entry.text('user'),
      namespace: entry.text('namespace'),
    })),
  };
}

export function parseConfigYaml(text: string, file: string, what = 'kubeconfig'): unknown {
  const merge = new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (data) => data === '<<' });
  try {
    return loadAll(text, null, { schema: CORE_SCHEMA.extend({ implicit: [merge] }), json: true })[0];
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The parser quotes the source, where an unquoted password may look like an alias or a tag.
    const reason = error.reason.replace(/\s*[:"!].*/s, '');
    throw new InputError(`the ${what} is not valid YAML: ${reason}`, { file, line: (error.mark?.line ?? 0) + 1 });
  }
}

function readPath(entry: ConfigFields, key: string, folder: string): string | undefined {
  const file = entry.text(key);
  return file && path.resolve(folder, file);
}

function readFileOrData(entry: ConfigFields, key: string, folder: string): FileOrData {
  return { file: readPath(entry, key, folder), base64: entry.text(`${key}-data`) };
}

function readCluster(entry: ConfigFields, folder: string): ClusterEntry {
  const forExec = entry.maps('extensions').find((each) => each.text('name') === 'client.authentication.k8s.io/exec');
  return {
    server: entry.text('server'),
    ca: readFileOrData(entry, 'certificate-authority', folder),
    insecure: entry.flag('insecure-skip-tls-verify'),
    tlsServerName: entry.text('tls-server-name'),
    proxyUrl: entry.text('proxy-url'),
    disableCompression: entry.flag('disable-compression'),
    execExtension: forExec?.raw('extension'),
  };
}

function readUser(entry: ConfigFields, folder: string, file: string): UserEntry {
  const extra = entry.map('as-user-extra');
  return {
    cert: readFileOrData(entry, 'client-certificate', folder),
    key: readFileOrData(entry, 'client-key', folder),
    token: entry.text('token'),
    tokenFile: readPath(entry, 'tokenFile', folder),
    username: entry.text('username'),
    password: entry.text('password'),
    exec: entry.raw('exec') ? readExec(entry.map('exec'), folder) : undefined,
    authProvider: entry.raw('auth-provider') ? readAuthProvider(entry.map('auth-provider'), file) : undefined,
    as: entry.text('as'),
    asUid: entry.text('as-uid'),
    asGroups: entry.texts('as-groups'),
    asExtra: Object.fromEntries(extra.keys().map((key) => [key, extra.texts(key)])),
  };
}

export function readExec(entry: ConfigFields, folder: string): ExecEntry {
  const command = entry.text('command');
  return {
    apiVersion: entry.text('apiVersion'),
    // A bare name is looked up in PATH.
    command: command && path.basename(command) !== command ? path.resolve(folder, command) : command,
    args: entry.texts('args'),
    env: Object.fromEntries(entry.maps('env').map((each) => [each.text('name') ?? '', each.text('value') ?? ''])),
    installHint: entry.text('installHint'),
    interactiveMode: entry.text('interactiveMode'),
    provideClusterInfo: entry.flag('provideClusterInfo'),
  };
}

function readAuthProvider(entry: ConfigFields, file: string): AuthProviderEntry {
  const config = entry.map('config');
  return {
    name: entry.text('name'),
    config: Object.fromEntries(config.keys().map((key) => [key, config.text(key)])),
    file,
  };
}
