import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ensureCrane } from '@rollout-await/testbed';
import { create } from 'tar';
import { startChild } from './child.js';

export const LOGIN = { username: 'ci', password: 'open-sesame' };
const BASIC = `Basic ${btoa(`${LOGIN.username}:${LOGIN.password}`)}`;
const BEARER = 'Bearer pull-token';

/** A real registry on loopback, with `shop/web` for Linux: a tag for each of three CPUs, and the indexes `common` and `rare`. */
export async function startRegistry() {
  const crane = await ensureCrane();
  const folder = mkdtempSync(join(tmpdir(), 'registry-'));
  const env = { HOME: folder };
  const server = startChild(crane, ['registry', 'serve', '--address', '127.0.0.1:0'], { env });
  const [, port] = /port (\d+)/.exec(await server.untilOutput(/port \d+\n/));
  const host = `127.0.0.1:${port}`;
  const run = (...args) => promisify(execFile)(crane, args, { env, cwd: folder });
  const image = (tag) => `${host}/shop/web:${tag}`;
  writeFileSync(join(folder, 'file'), 'x');
  await create({ file: join(folder, 'layer.tar'), cwd: folder }, ['file']);
  await run('append', '-f', 'layer.tar', '-t', image('base'));
  for (const cpu of ['amd64', 'arm64', 's390x'])
    await run('mutate', image('base'), '--set-platform', `linux/${cpu}`, '-t', image(cpu));
  await run('index', 'append', '-m', image('amd64'), '-m', image('arm64'), '-t', image('common'));
  await run('index', 'append', '-m', image('s390x'), '-t', image('rare'));
  const guards = [];

  return {
    host,
    /** A proxy that admits only `LOGIN`, and keeps the path of each request. */
    async guard(scheme: 'Basic' | 'Bearer') {
      const paths: string[] = [];
      const guard = createServer(({ url, headers }, response) => {
        paths.push(url);
        if (url.startsWith('/token') && headers.authorization === BASIC) response.end('{"token":"pull-token"}');
        else if (headers.authorization !== (scheme === 'Basic' ? BASIC : BEARER))
          response
            .writeHead(401, { 'www-authenticate': `${scheme} realm="http://${headers.host}/token",service="test"` })
            .end();
        else
          request(`http://${host}${url}`, { headers: { accept: headers.accept } }, (answer) =>
            answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
          ).end();
      });
      guards.push(guard);
      await once(guard.listen(0, '127.0.0.1'), 'listening');
      return { host: `127.0.0.1:${guard.address().port}`, paths };
    },
    async stop() {
      for (const guard of guards) guard.close();
      server.signal('SIGKILL');
      await server.result;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
