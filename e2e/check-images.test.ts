import { chmodSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { afterAll, beforeAll, describe } from 'vitest';
import { deployment } from './support/manifests.js';
import { findingsIn } from './support/preflight.js';
import { LOGIN, startRegistry } from './support/registry.js';
import { test } from './support/test.js';

let registry: Awaited<ReturnType<typeof startRegistry>>;
beforeAll(async () => {
  registry = await startRegistry();
}, 300_000);
afterAll(() => registry?.stop());

/** Each workload is named for its tag. */
function check(ns, host, tags, { flags = ['--check-images'], env = {} } = {}) {
  const input = tags.map((tag) => deployment(tag, { image: `${host}/shop/web:${tag}` }));
  return ns.plugin(['diff', '-f', '-', '-o=json', '-v', ...flags], {
    input,
    env: { DOCKER_CONFIG: undefined, ...env },
  });
}

describe.concurrent('--check-images', () => {
  test('finds a tag that the registry lacks, and one that lacks the platform', async ({ ns, expect }) => {
    const result = await check(ns, registry.host, ['common', 'gone', 'rare', 's390x']);
    expect(findingsIn(result)).toEqual(['gone ImageNotFound', 'rare WrongArchitecture', 's390x WrongArchitecture']);
    expect(result.report.warnings).toBeUndefined();
  });

  test('is the only thing that reaches a registry', async ({ ns, expect }) => {
    const { host, paths } = await registry.guard('Basic');
    expect([findingsIn(await check(ns, host, ['gone'], { flags: [] })), paths]).toEqual([[], []]);
  });

  test.for(['Basic', 'Bearer'])('logs in by %s, and takes a refusal for no answer', async (scheme, { ns, expect }) => {
    const { host } = await registry.guard(scheme);
    for (const password of [undefined, 'wrong', LOGIN.password]) {
      if (password)
        ns.file(
          '.docker/config.json',
          JSON.stringify({ auths: { [host]: { auth: btoa(`${LOGIN.username}:${password}`) } } }),
        );
      const result = await check(ns, host, ['common', 'gone']);
      expect([findingsIn(result), result.report.warnings]).toEqual(
        password === LOGIN.password
          ? [['gone ImageNotFound'], undefined]
          : [[], [`preflight left unchecked: images from ${host} (no permission)`]],
      );
      expect(result.stdout + result.stderr).not.toMatch(/open-sesame|pull-token|Basic /);
    }
  });

  test('asks a credential helper, once', async ({ ns, expect }) => {
    const { host } = await registry.guard('Bearer');
    const answer = JSON.stringify({ Username: LOGIN.username, Secret: LOGIN.password });
    const helper = ns.file('bin/docker-credential-test', `#!/bin/sh\ncat >> asked\necho '${answer}'\n`);
    chmodSync(helper, 0o700);
    const config = ns.file('docker/config.json', JSON.stringify({ credHelpers: { [host]: 'test' } }));
    const env = {
      DOCKER_CONFIG: dirname(config),
      PATH: [dirname(helper), dirname(process.execPath), '/bin'].join(delimiter),
    };
    expect(findingsIn(await check(ns, host, ['common', 'gone'], { env }))).toEqual(['gone ImageNotFound']);
    expect((await ns.shell('cat asked')).stdout).toBe(host);
  });

  test('takes a registry that is down for no answer', async ({ ns, expect }) => {
    const relay = await ns.relay();
    await relay.close();
    const result = await check(ns, `127.0.0.1:${relay.port}`, ['gone'], {
      flags: ['--check-images', '--preflight=strict'],
    });
    expect([result.code, findingsIn(result), result.report.warnings]).toEqual([
      1,
      [],
      [expect.stringContaining('(no answer)')],
    ]);
  });
});
