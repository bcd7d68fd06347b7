import { expect, test } from 'vitest';
import { tailLog } from '../../src/cluster/logs.js';
import { watchObjects } from '../../src/verbs/watch-objects.js';
import { connectTo, type Handler, refuse, serve } from './support/server.js';

const REQUEST = { namespace: 'shop', pod: 'web', container: 'app', previous: false };

async function tailOf(handler: Handler, lines: number): Promise<readonly string[] | undefined> {
  const { api } = await connectTo(await serve('h2', handler));
  return tailLog(api, REQUEST, lines, new AbortController().signal);
}

/** Like the kubelet, it gives a time to each line of the log but not to its own error, and cuts at `limitBytes`. */
function sending(log: string, error = ''): Handler {
  return ({ url }, response) => {
    const stamp = url.includes('timestamps=true') ? '2026-01-02T03:04:05.678Z ' : '';
    const lines = log.match(/[^\n]*\n|[^\n]+/g) ?? [];
    const body = lines.map((line) => stamp + line).join('') + error;
    response.end(body.slice(0, Number(/limitBytes=(\d+)/.exec(url)?.[1] ?? body.length)));
  };
}

test.for([
  ['no lines', '', []],
  ['blank lines at the end', 'a\r\n\r\nb\r\n', ['a', '', 'b']],
  ['a last line without its end', 'a\nb', ['a', 'b']],
  ['more lines than were asked for', 'a\nb\nc\nd\n', ['b', 'c', 'd']],
  ['lines that begin with a time of their own', '2020-01-01T00:00:00Z up\n', ['2020-01-01T00:00:00Z up']],
  ['a line of ten megabytes', `${'x'.repeat(1e7)}\npanic\n`, [`${'x'.repeat(1000)}...`, 'panic']],
])('the tail of %s', async ([, log, tail]) => {
  expect(await tailOf(sending(log), 3)).toEqual(tail);
});

test.for([
  'unable to retrieve container logs for containerd://1f',
  'failed to try resolving symlinks in path "/var/log/pods/shop_web_1/app/1.log": no such file or directory',
  'failed to open log file "/var/log/pods/shop_web_1/app/1.log": permission denied',
])("the kubelet's own error is no line of a log: %s", async (error) => {
  expect(await tailOf(sending('', error), 3)).toBeUndefined();
  expect(await tailOf(sending('a\n', error), 3)).toEqual(['a']);
  expect(await tailOf(sending(`${error}\n`), 3)).toEqual([error]);
});

test('the tail of many long lines ends with the last line', async () => {
  const tail = await tailOf(sending(`${`${'x'.repeat(16_000)}\n`.repeat(299)}panic\n`), 300);
  expect([tail.length, tail.at(-1)]).toEqual([300, 'panic']);
});

test('a passing fault is retried', async () => {
  const handler: Handler = (request, response, nth) =>
    nth === 0 ? refuse(response, 503) : sending('panic\n')(request, response, nth);
  expect(await tailOf(handler, 3)).toEqual(['panic']);
});

test("a log that is watched ends with the kubelet's own error, and is not taken for empty", async () => {
  const error = 'unable to retrieve container logs for containerd://1f';
  const handler: Handler = (request, response, nth) =>
    request.url.includes('/log?') ? sending('', error)(request, response, nth) : refuse(response, 404);
  const { logs } = watchObjects(await connectTo(await serve('h2', handler)), {}, {});
  const readAll = async () => {
    for await (const lines of logs(REQUEST, new AbortController().signal)) expect(lines).toEqual([]);
  };
  await expect(readAll()).rejects.toThrow(error);
});
