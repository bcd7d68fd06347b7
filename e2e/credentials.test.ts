import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { kubeconfigText } from '@rollout-await/testbed';
import { describe, vi } from 'vitest';
import { configMap } from './support/manifests.js';
import { test } from './support/test.js';

vi.setConfig({ maxConcurrency: 12 });

const READER = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', 'watch'] }];
const AWAIT_SETTINGS = ['cm/settings', '--for=create', '-v'];

/** A kubeconfig for the connection with this user, and more fields for its cluster. */
function kubeconfigOf(ns, connection, user, cluster = {}) {
  const config = JSON.parse(kubeconfigText(connection, ns.name));
  if (user) config.users[0].user = user;
  Object.assign(config.clusters[0].cluster, cluster);
  return ns.file('custom.kubeconfig', JSON.stringify(config));
}

async function listening(server, onTestFinished) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

/** Creates the object once the run is watching for it, so that a stream has to work too. */
async function finish(ns, run) {
  await run.untilOutput(/watch=true\S* 200/);
  await ns.apply(configMap('settings'));
  return run.result;
}

describe.concurrent('a wait gets through', () => {
  test('a path prefix', async ({ ns, expect }) => {
    const proxy = await ns.faultProxy({ prefix: '/k8s/clusters/c-1' });
    expect((await finish(ns, ns.start(AWAIT_SETTINGS, proxy))).code).toBe(0);
    expect((await ns.plugin(['unservedthings/x'], proxy)).stderr).toContain('unservedthings');
    expect([...proxy.injected]).toEqual([]);
  });

  test('kubectl proxy', async ({ ns, expect }) => {
    const proxy = ns.startKubectl(['proxy', '--port=0']);
    const [address] = (await proxy.untilOutput(/127\.0\.0\.1:\d+\n/)).match(/127\.0\.0\.1:\d+/);
    const kubeconfig = kubeconfigOf(ns, { server: `http://${address}` }, {});
    expect((await finish(ns, ns.start(AWAIT_SETTINGS, { kubeconfig }))).code).toBe(0);
  });

  test.for(['proxy-url', 'HTTPS_PROXY'])(
    'a proxy named by %s, whose password stays unseen',
    async (means, { ns, expect, onTestFinished }) => {
      const { connection, relay } = await ns.faultProxy();
      const tunnels = [];
      const server = createServer().on('connect', ({ url, headers }, client) => {
        tunnels.push(`${url} ${atob(headers['proxy-authorization'].split(' ')[1])}`);
        const upstream = connect(relay.port, '127.0.0.1').on('error', () => client.destroy());
        client.on('error', () => upstream.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
        client.pipe(upstream).pipe(client);
      });
      const url = `http://me:sesame@${await listening(server, onTestFinished)}`;
      // Only the proxy knows this name.
      const named = { ...connection, server: 'https://cluster.invalid:6443', serverName: 'localhost' };
      const kubeconfig = kubeconfigOf(ns, named, undefined, means === 'proxy-url' ? { [means]: url } : {});
      const run = ns.start(AWAIT_SETTINGS, { kubeconfig, env: means === 'proxy-url' ? {} : { [means]: url } });
      expect([(await finish(ns, run)).code, tunnels[0]]).toEqual([0, 'cluster.invalid:6443 me:sesame']);
      expect(run.output()).not.toContain('sesame');
    },
  );
});

describe.concurrent('a token that is revoked mid-wait is replaced', () => {
  const PLUGIN_SCRIPT = `
    const fs = require('node:fs');
    const { apiVersion, kind } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
    console.error('signing in');
    console.log(JSON.stringify({ apiVersion, kind, status: { token: fs.readFileSync(process.argv[1], 'utf8') } }));`;
  const exec = (file) => ({
    apiVersion: 'client.authentication.k8s.io/v1',
    command: process.execPath,
    args: ['-e', PLUGIN_SCRIPT, file],
    interactiveMode: 'Never',
  });

  test.for([
    ['from its file', (tokenFile) => ({ tokenFile }), 0],
    ['by the exec plugin', (file) => ({ exec: exec(file) }), 2],
  ])('%s, and neither is ever shown', async ([, userOf, prompts], { ns, expect }) => {
    const tokens = [await ns.tokenFor(READER), await ns.tokenFor(READER)];
    const proxy = await ns.faultProxy();
    const kubeconfig = kubeconfigOf(ns, proxy.connection, userOf(ns.file('token', tokens[0])));
    const record = ns.file('run.jsonl', '');
    const run = ns.start(['cm/kube-root-ca.crt', ...AWAIT_SETTINGS, '-o', 'jsonl', '--record', record], { kubeconfig });
    await run.untilOutput(/(watch=true\S* 200.*){2}/s);
    ns.file('token', tokens[1]);
    proxy.inject(({ headers }) => headers.authorization.endsWith(tokens[0]) && { type: 'status', code: 401 });
    proxy.cutWatches();
    await run.untilOutput(/ 401 in/);
    expect((await finish(ns, run)).code).toBe(0);
    expect(run.output().split('signing in')).toHaveLength(prompts + 1);
    const shown = run.output() + readFileSync(record, 'utf8');
    expect(tokens.filter((token) => shown.includes(token.split('.')[2]))).toEqual([]);
  });
});

describe.concurrent('credentials', () => {
  test('come from no plugin that the kuberc forbids, in completion either', async ({ ns, expect }) => {
    await ns.apply(configMap('settings'));
    const answer = JSON.stringify({ status: { token: await ns.tokenFor(READER) } });
    const args = ['-c', `: > ran; echo '${answer}'`];
    const exec = { apiVersion: 'client.authentication.k8s.io/v1beta1', command: 'sh', args };
    const kubeconfig = kubeconfigOf(ns, ns.cluster.connection, { exec });
    const kuberc = (policy) =>
      JSON.stringify({ apiVersion: 'kubectl.config.k8s.io/v1beta1', kind: 'Preference', ...policy });
    ns.file('.kube/kuberc', kuberc({ credentialPluginPolicy: 'DenyAll' }));
    ns.file('lenient', kuberc({ credentialPluginPolicy: 'Allowlist', credentialPluginAllowlist: [{ command: 'sh' }] }));

    const { code, stderr } = await ns.plugin(['cm/settings'], { kubeconfig });
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/^error: .*"sh" may not run: .*kuberc sets .* DenyAll.*\n$/),
    ]);
    expect((await ns.plugin(['__complete', 'cm/'], { kubeconfig })).stdout).toBe(':4\n');
    expect(existsSync(join(ns.folder, 'ran'))).toBe(false);
    expect((await ns.plugin(['cm/settings', '--kuberc=lenient'], { kubeconfig })).code).toBe(0);
  });

  test('are refreshed at an OIDC issuer, and saved for kubectl', async ({ ns, expect, onTestFinished }) => {
    await ns.apply(configMap('settings'));
    const token = await ns.tokenFor(READER);
    const server = createServer(({ method, headers }, response) => {
      const issuer = `http://${headers.host}`;
      const tokens = { access_token: 'unused', token_type: 'Bearer', id_token: token, refresh_token: 'second' };
      response.end(JSON.stringify(method === 'GET' ? { issuer, token_endpoint: `${issuer}/token` } : tokens));
    });
    const issuer = `http://${await listening(server, onTestFinished)}`;
    const config = { 'idp-issuer-url': issuer, 'client-id': 'ci', 'id-token': 'expired', 'refresh-token': 'first' };
    const kubeconfig = kubeconfigOf(ns, ns.cluster.connection, { 'auth-provider': { name: 'oidc', config } });
    expect(await ns.plugin(['cm/settings'], { kubeconfig })).toMatchObject({ code: 0, stderr: '' });
    const saved = JSON.parse(readFileSync(kubeconfig, 'utf8')).users[0].user['auth-provider'].config;
    expect(saved).toEqual({ ...config, 'id-token': token, 'refresh-token': 'second' });
  });

  test('that are wrong are exit 2, and are not shown', async ({ ns, expect }) => {
    const { connection } = await ns.faultProxy();
    const server = connection.server.replace('//', '//me:sesame@');
    const kubeconfig = kubeconfigOf(ns, connection, {});
    for (const flags of [['--token=sesame'], ['--server', server]]) {
      const { code, stdout, stderr } = await ns.plugin(['cm/settings', '-v=9', '-o', 'json', ...flags], { kubeconfig });
      expect([code, stderr]).toEqual([2, expect.stringMatching(/ 40[13] in/)]);
      expect(stdout + stderr).not.toContain('sesame');
    }
  });

  test('go neither to a -f URL nor across a redirect', async ({ ns, expect, onTestFinished }) => {
    await ns.apply(configMap('settings'));
    const seen = [];
    const server = createServer(({ url, headers }, response) => {
      seen.push([url, ...Object.keys(headers).filter((name) => /authorization|impersonate/.test(name))]);
      response.end(JSON.stringify(configMap('settings')));
    });
    const other = `http://${await listening(server, onTestFinished)}`;
    const proxy = await ns.faultProxy();
    const args = ['-f', `${other}/app.json`, '--as=someone', '--as-group=system:masters'];
    expect((await ns.plugin(args, proxy)).code).toBe(0);
    proxy.inject(() => ({ type: 'page', code: 307, location: `${other}/login?state=sesame` }));
    const { code, stderr } = await ns.plugin(['cm/settings', '-v'], proxy);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`redirect to ${other}/login is not followed`)]);
    expect(seen).toEqual([['/app.json']]);
  });

  test('--as, --as-group and --as-uid reach the server', async ({ ns, expect }) => {
    const proxy = await ns.faultProxy();
    const flags = ['--as=someone', '--as-group=a', '--as-uid=1234'];
    const { code, stdout, stderr } = await ns.plugin(['cm/settings', ...flags], proxy);
    expect([code, stderr]).toEqual([2, expect.stringContaining('User "someone" cannot get')]);
    expect(stdout + stderr).not.toContain('progressing');
    expect(proxy.requests[0].headers).toMatchObject({ 'impersonate-group': 'a', 'impersonate-uid': '1234' });
  });
});
