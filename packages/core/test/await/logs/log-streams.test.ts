import { expect, onTestFinished, test, vi } from 'vitest';
import { LogStreams } from '../../../src/await/logs/log-streams.js';
import { connectTo, type Handler, refuse, serve } from '../../cluster/support/server.js';

const JOB = { apiVersion: 'batch/v1', kind: 'Job', namespace: 'shop', name: 'task' };
const GONE = 'unable to retrieve container logs for containerd://1f';
const WARNING = `the log of pod/task may lack lines: ${GONE}`;
const FIRST = '2026-01-01T00:00:01Z first\n';
const SECOND = '2026-01-01T00:00:02Z second\n';
const ENDED = { state: { terminated: { exitCode: 0 } } };

function podOf(restartPolicy: string, containers: object[] = [{ name: 'app' }], status: object = ENDED) {
  return {
    metadata: { name: 'task', namespace: 'shop', uid: '1' },
    spec: { restartPolicy, containers },
    status: { containerStatuses: [{ name: 'app', restartCount: 1, ...status }] },
  };
}

function runs(previous: string | undefined, current: string): Handler {
  return ({ url }, response) => {
    const log = url.includes('previous=true') ? previous : current;
    return log === undefined ? refuse(response, 400) : response.end(log);
  };
}

async function streamsOf(handler: Handler) {
  const { api } = await connectTo(await serve('h2', handler));
  const streams = new LogStreams(api, async () => undefined);
  onTestFinished(() => streams.close());
  const seen: string[] = [];
  const texts = (): string[] => {
    seen.push(...streams.take().map((news) => (news.kind === 'Log' ? news.line : news.message)));
    return seen;
  };
  return { streams, texts };
}

const withRule = (name: string, action: string) => ({ name, restartPolicy: 'Never', restartPolicyRules: [{ action }] });

test.for([
  ['a log that is gone', podOf('Never'), runs(undefined, GONE), [WARNING]],
  ['an earlier run that is gone', podOf('OnFailure'), runs(GONE, SECOND), [WARNING, 'second']],
  ['a container that never restarts', podOf('Never'), runs(FIRST, SECOND), ['second']],
  ['a rule of its own', podOf('Never', [withRule('app', 'Restart')]), runs(FIRST, SECOND), ['first', 'second']],
  [
    "another container's rule for all",
    podOf('Never', [{ name: 'app' }, withRule('watcher', 'RestartAllContainers')]),
    runs(FIRST, SECOND),
    ['first', 'second'],
  ],
])('what is streamed for %s', async ([, pod, handler, expected]) => {
  const { streams, texts } = await streamsOf(handler);
  streams.follow(JOB, pod);
  await streams.finish(JOB);
  expect(texts()).toEqual(expected);
});

test('an earlier run that was read before it was removed gives no warning', async () => {
  let handler = runs(undefined, FIRST);
  const { streams, texts } = await streamsOf((...args) => handler(...args));
  streams.follow(JOB, podOf('OnFailure'));
  await vi.waitFor(() => expect(texts()).toEqual(['first']));
  handler = runs(GONE, SECOND);
  const lastState = { terminated: { exitCode: 1, startedAt: '2026-01-01T00:00:01Z' } };
  streams.follow(JOB, podOf('OnFailure', undefined, { ...ENDED, restartCount: 2, lastState }));
  await streams.finish(JOB);
  expect(texts()).toEqual(['first', 'second']);
});
