import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Container } from './container.js';
import type { NodeSettings } from './host.js';
import type { PodWorker } from './pod-worker.js';
import type { LogLine, Run } from './run.js';

export type PodFinder = (namespace: string, name: string) => PodWorker | undefined;

const WAITING_WORDS: Record<string, string> = {
  ErrImagePull: "image can't be pulled",
  ImagePullBackOff: 'trying and failing to pull image',
};

/** Serves the kubelet's log endpoint to the API server, and resolves to its port. */
export async function serveLogs({ serving, connection }: NodeSettings, findPod: PodFinder): Promise<number> {
  const server = createServer({ ...serving, ca: connection.ca, requestCert: true }, (request, response) => {
    const url = new URL(request.url ?? '/', 'https://node');
    const [, endpoint, namespace = '', pod = '', name] = url.pathname.split('/');
    const refuse = (status: number, message: string): void => void response.writeHead(status).end(message);
    if (endpoint !== 'containerLogs') return refuse(404, 'the stand-in node serves only logs');
    const container = findPod(namespace, pod)?.containers.find(({ spec }) => spec.name === name);
    if (!container) return refuse(404, `pod "${pod}" does not exist`);
    const run = chooseRun(container, url.searchParams.get('previous') === 'true');
    if (typeof run === 'string') return refuse(400, run);
    response.writeHead(200, { 'content-type': 'text/plain' });
    // The kubelet keeps one dead run of a container, and says so with a 200.
    if (run === container.previous && container.current?.terminated) {
      return void response.end(`unable to retrieve container logs for ${run.id}`);
    }
    send(run, url.searchParams, response);
  });
  // Otherwise the API server may reuse a connection just as it is being closed.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** The run whose log is meant, or the kubelet's refusal. */
function chooseRun(container: Container, previous: boolean): Run | string {
  const reason = container.status().state?.waiting?.reason;
  const which = `container "${container.spec.name}" in pod "${container.pod.object.metadata.name}"`;
  if (previous) return (reason ? container.current : container.previous) ?? `previous terminated ${which} not found`;
  if (container.current) return container.current;
  return reason ? `${which} is waiting to start: ${WAITING_WORDS[reason] ?? reason}` : `${which} is terminated`;
}

function send(run: Run, query: URLSearchParams, response: ServerResponse): void {
  const number = (name: string): number => Number(query.get(name) ?? Number.POSITIVE_INFINITY);
  const sinceTime = query.get('sinceTime');
  const since = sinceTime ? Date.parse(sinceTime) : Date.now() - number('sinceSeconds') * 1000;
  let room = number('limitBytes');
  const write = ({ at, text }: LogLine): void => {
    if (response.writableEnded || at.getTime() < since) return;
    const stamp = query.get('timestamps') === 'true' ? at.toISOString().replace('Z', '000000Z ') : '';
    const bytes = Buffer.from(stamp + text).subarray(0, room);
    room -= bytes.length;
    response.write(bytes);
    if (room <= 0) response.end();
  };
  const end = (): void => void response.end();

  run.log.slice(Math.max(0, run.log.length - number('tailLines'))).forEach(write);
  if (query.get('follow') !== 'true' || run.terminated || response.writableEnded) {
    end();
    return;
  }
  response.flushHeaders();
  run.on('line', write).on('end', end);
  response.on('close', () => run.off('line', write).off('end', end));
}
