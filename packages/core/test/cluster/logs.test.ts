import { expect, test } from 'vitest';
import { tailLog } from '../../src/cluster/logs.js';
import { connectTo, type Handler, refuse, serve } from './support/server.js';

const REQUEST = { namespace: 'shop', pod: 'web', container: 'app', previous: false };

async function tailOf(handler: Handler, lines: number): Promise<readonly string[] | undefined> {
  const { api } = await connectTo(await serve('h2', handler));
  return tailLog(api, REQUEST, lines, new AbortController().signal);
}

/** Like the kubelet, it cuts off the end at `limitBytes`. */
function sending(log: string): Handler {
  return ({ url }, response) => response.end(log.slice(0, Number(/limitBytes=(\d+)/.exec(url)?.[1] ?? log.length)));
}

test.for([
  ['no lines', '', []],
  ['blank lines at the end', 'a\r\n\r\nb\r\n', ['a', '', 'b']],
  ['a last line without its end', 'a\nb', ['a', 'b']],
  ['more lines than were asked for', 'a\nb\nc\nd\n', ['b', 'c', 'd']],
  ['a log that is gone', 'unable to retrieve container logs for containerd://1f', undefined],
  ['a line of ten megabytes', `${'x'.repeat(1e7)}\npanic\n`, [`${'x'.repeat(1000)}...`, 'panic']],
])('the tail of %s', async ([, log, tail]) => {
  expect(await tailOf(sending(log), 3)).toEqual(tail);
});

test('the tail of many long lines ends with the last line', async () => {
  const tail = await tailOf(sending(`${`${'x'.repeat(16_000)}\n`.repeat(299)}panic\n`), 300);
  expect([tail.length, tail.at(-1)]).toEqual([300, 'panic']);
});

test('a passing fault is retried', async () => {
  const handler: Handler = (_, response, nth) => (nth === 0 ? refuse(response, 503) : response.end('panic\n'));
  expect(await tailOf(handler, 3)).toEqual(['panic']);
});
