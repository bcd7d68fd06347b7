import { chmodSync } from 'node:fs';
import { delimiter } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { dockerLoginFor } from '../../../src/deploy/survey/registry/docker-login.js';
import { Registries } from '../../../src/deploy/survey/registry/registries.js';
import { base64 } from '../../cluster/support/certificates.js';
import { folderWith } from '../../cluster/support/files.js';
import { type Handler, reply, serve } from '../../cluster/support/server.js';

const { signal } = new AbortController();

afterEach(() => void vi.unstubAllEnvs());

/** The registry gives a token to anyone, as a public one does, or asks for none. */
async function ask(handler: Handler, challenges = false) {
  vi.stubEnv('DOCKER_CONFIG', folderWith({})());
  const server = await serve('http', (request, response, nth) => {
    if (request.url.startsWith('/token')) return reply(response, 200, { token: 'anonymous' });
    if (!challenges || request.headers.authorization) return handler(request, response, nth);
    return reply(response, 401, {}, { 'www-authenticate': `Bearer realm="${server.url}/token"` });
  });
  const address = { registry: new URL(server.url).host, repository: 'shop/web', version: '1' };
  return { answer: await new Registries(signal).ask(address), methods: server.requests.map(({ method }) => method) };
}

const coded = (code: string) => ({ errors: [{ code }] });
const VERSION = { 'docker-distribution-api-version': 'registry/2.0' };

test.for([
  ["Harbor's code, sent to an anonymous user", coded('NOT_FOUND'), {}, true, 'absent'],
  ['another code', coded('UNSUPPORTED'), {}, false, 'absent'],
  ["a registry's header", {}, VERSION, false, 'absent'],
  ["a registry's header, sent to an anonymous user", {}, VERSION, true, 'unknown'],
  ['no sign of a registry', {}, {}, false, 'unknown'],
])('a 404 with %s', async ([, body, headers, challenges, is]) => {
  expect((await ask((_, response) => reply(response, 404, body, headers), challenges)).answer.is).toBe(is);
});

const INDEX = { manifests: [{ platform: { os: 'linux', architecture: 'arm64' } }] };

test.for([
  [
    'counts pulls',
    200,
    { 'ratelimit-limit': '100;w=21600' },
    ['HEAD'],
    { is: 'unknown', why: expect.stringContaining('the tags exist') },
  ],
  ['counts none', 200, {}, ['HEAD', 'GET'], { is: 'present', platforms: ['linux/arm64'] }],
  ['refuses HEAD', 405, {}, ['HEAD', 'GET'], { is: 'present', platforms: ['linux/arm64'] }],
])('a registry that %s', async ([, ofHead, headers, methods, answer]) => {
  const handler: Handler = ({ method }, response) => reply(response, method === 'HEAD' ? ofHead : 200, INDEX, headers);
  expect(await ask(handler)).toEqual({ answer, methods });
});

const HOST = 'registry.example.com';
const auths = (login: string, host = HOST, more = {}) => ({ auths: { [host]: { auth: base64(login), ...more } } });

test.for([
  ['the variable before the file', JSON.stringify(auths('env:1')), auths('file:1'), 'env:1'],
  ['the variable without a file', JSON.stringify(auths('env:1')), undefined, 'env:1'],
  ['a variable for another registry', JSON.stringify(auths('env:1', 'other.example.com')), auths('file:1'), 'file:1'],
  ['a variable that is not JSON', '{', auths('file:1'), 'file:1'],
  ['an identity token in the file', '', auths('user:', HOST, { identitytoken: 'refresh' }), undefined],
])('the login, given %s', async ([, variable, config, login]) => {
  vi.stubEnv('DOCKER_AUTH_CONFIG', variable);
  vi.stubEnv('DOCKER_CONFIG', folderWith(config ? { 'config.json': config } : {})());
  expect(await dockerLoginFor(HOST, signal)).toBe(login && `Basic ${base64(login)}`);
});

test.skipIf(process.platform === 'win32').for([
  ['ci', `Basic ${base64('ci:secret')}`],
  ['<token>', undefined],
])("the login, given a helper's secret for %s", async ([Username, login]) => {
  const script = `#!/bin/sh\necho '${JSON.stringify({ Username, Secret: 'secret' })}'\n`;
  const at = folderWith({ 'config.json': { credsStore: 'test' }, 'docker-credential-test': script });
  chmodSync(at('docker-credential-test'), 0o700);
  vi.stubEnv('DOCKER_CONFIG', at());
  vi.stubEnv('PATH', `${at()}${delimiter}${process.env.PATH}`);
  expect(await dockerLoginFor(HOST, signal)).toBe(login);
});
