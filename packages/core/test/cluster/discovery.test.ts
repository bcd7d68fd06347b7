import { readdirSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { builtinByName } from '../../src/cluster/builtin-resources.js';
import type { Resource } from '../../src/cluster/cluster.js';
import { folderWith } from './support/files.js';
import { connectTo, failureOf, type Handler, refuse, reply, serve } from './support/server.js';

const DEAD = 'metrics.k8s.io/v1beta1';
const SERVED: Record<string, string[]> = {
  v1: ['Pod'],
  'apps/v1': ['Deployment'],
  'batch/v1': ['CronJob'],
  'example.com/v2': ['Widget'],
  'example.com/v1': ['Widget', 'Gadget'],
  'serving.example.com/v1': ['Service'],
  [DEAD]: [],
};
const WIDGET = { apiVersion: 'example.com/v1', kind: 'Widget' };

function traits(kind: string): object {
  return {
    verbs: ['get'],
    ...(kind === 'Widget' && { shortNames: ['wd'] }),
    categories: kind === 'Gadget' ? [] : ['all'],
  };
}

function groupsAt(root: string | undefined): [string, string[]][] {
  const grouped = Object.keys(SERVED).filter((each) => each !== 'v1');
  const names = [...new Set(grouped.map((each) => each.split('/')[0] ?? ''))];
  return root === '/api'
    ? [['', ['v1']]]
    : names.map((name) => [name, grouped.filter((x) => x.startsWith(`${name}/`))]);
}

const aggregated: Handler = ({ url, headers }, response) => {
  if (headers['if-none-match'] === `"${url}"`) return response.writeHead(304).end();
  const items = groupsAt(url).map(([name, apiVersions]) => ({
    metadata: { name },
    versions: apiVersions.map((apiVersion) => ({
      version: apiVersion.split('/').at(-1),
      freshness: apiVersion === DEAD ? 'Stale' : 'Current',
      resources: SERVED[apiVersion]?.map((kind) => ({
        resource: `${kind.toLowerCase()}s`,
        responseKind: { kind },
        scope: 'Namespaced',
        subresources: [{ subresource: 'status' }],
        ...traits(kind),
      })),
    })),
  }));
  return reply(response, 200, { items }, { etag: `"${url}"` });
};

const legacy: Handler = ({ url = '' }, response) => {
  if (url === '/api') return reply(response, 200, { versions: ['v1'] });
  const groups = groupsAt(url).map(([, all]) => ({ versions: all.map((groupVersion) => ({ groupVersion })) }));
  if (url === '/apis') return reply(response, 200, { groups });
  if (url.endsWith(DEAD)) return refuse(response, 503);
  const resources = SERVED[url.replace(/^\/apis?\//, '')]?.flatMap((kind) =>
    ['s/status', 's'].map((end) => ({ name: kind.toLowerCase() + end, kind, namespaced: true, ...traits(kind) })),
  );
  return reply(response, 200, { resources });
};

function label(resource: Resource | undefined): string | undefined {
  return resource && `${resource.apiVersion} ${resource.plural}`;
}

test.each([
  ['deploy', 'apps/v1 deployments'],
  ['DEPLOYMENT', 'apps/v1 deployments'],
  ['deployments.apps', 'apps/v1 deployments'],
  ['Deployment.v1.apps', 'apps/v1 deployments'],
  ['pods.v1.', 'v1 pods'],
  ['events', 'v1 events'],
  ['events.events.k8s.io', 'events.k8s.io/v1 events'],
  ['hpa', 'autoscaling/v2 horizontalpodautoscalers'],
  ['hpa.v1.autoscaling', 'autoscaling/v1 horizontalpodautoscalers'],
  ['ingress.networking', 'networking.k8s.io/v1 ingresses'],
  ['deployments.v1beta1.apps', undefined],
  ['services.serving.knative.dev', undefined],
  ['all', undefined],
  ['', undefined],
])('with no cluster, "%s" is %s', (name, expected) => {
  expect(label(builtinByName(name))).toBe(expected);
});

describe.each([
  ['aggregated', aggregated],
  ['legacy', legacy],
])('%s discovery', (_, handler) => {
  test('finds types and names, despite a dead APIService', async () => {
    const { discovery } = await connectTo(await serve('h2', handler));
    const named = async (name: string): Promise<string> => (await discovery.ofName(name)).map(label).join(', ');
    expect(await discovery.ofType(WIDGET)).toMatchObject({
      plural: 'widgets',
      namespaced: true,
      hasStatusSubresource: true,
    });
    expect(await discovery.ofType({ ...WIDGET, apiVersion: 'example.com/v3' })).toBeUndefined();
    expect(await named('wd')).toBe('example.com/v2 widgets');
    expect(await named('Widget.v1.example.com')).toBe('example.com/v1 widgets');
    expect(await named('gadget')).toBe('example.com/v1 gadgets');
    expect(await named('service.serving')).toBe('serving.example.com/v1 services');
    expect(await named('all')).toBe(
      'v1 pods, apps/v1 deployments, batch/v1 cronjobs, example.com/v2 widgets, serving.example.com/v1 services',
    );
    expect(await discovery.all()).toHaveLength(6);
  });

  test('says when the wanted group is the dead one', async () => {
    const { discovery } = await connectTo(await serve('h2', handler));
    const message = `the API ${DEAD} is registered but not answering; see kubectl describe apiservice v1beta1.metrics.k8s.io`;
    await expect(discovery.ofName('pods.metrics.k8s.io')).rejects.toThrow(message);
    expect(await discovery.explainUnserved({ apiVersion: DEAD, kind: 'PodMetrics' })).toBe(message);
  });
});

test.each([
  ['extensions/v1beta1', 'Deployment', 'use apiVersion apps/v1'],
  ['v1', 'Deployment', 'use apiVersion apps/v1'],
  ['batch/v1beta1', 'CronJob', 'use apiVersion batch/v1'],
  ['example.com/v1alpha1', 'Widget', 'use apiVersion example.com/v2'],
  ['exmaple.com/v1', 'Gadget', 'use apiVersion example.com/v1'],
  ['apps/v1', 'Deploymnet', 'did you mean Deployment?'],
  ['v1', 'deployment', 'did you mean Deployment in apps/v1?'],
  ['policy/v1beta1', 'PodSecurityPolicy', 'use Pod Security admission'],
  ['serving.knative.dev/v1', 'Service', 'install its CustomResourceDefinition first'],
  ['apps/v1', 'Rocket', 'kubectl api-resources'],
])('%s %s: %s', async (apiVersion, kind, remedy) => {
  const { discovery } = await connectTo(await serve('h2', aggregated));
  expect(await discovery.explainUnserved({ apiVersion, kind })).toContain(remedy);
});

test.each([
  ['deplyoments', 'did you mean "deployments"?'],
  ['widgets.exmple.com', 'did you mean "widgets.example.com"?'],
  ['spaceships', `unless it belongs to an API that is not answering (${DEAD})`],
])('the unknown type %s: %s', async (name, remedy) => {
  const { discovery } = await connectTo(await serve('h2', aggregated));
  await expect(discovery.ofName(name)).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringContaining(remedy),
  });
});

test('common kinds cost nothing, and others one fetch that outlives an aborted caller', async () => {
  const server = await serve('h2', aggregated);
  const { discovery } = await connectTo(server);
  await Promise.all([discovery.ofName('sts'), discovery.ofType({ apiVersion: 'v1', kind: 'Secret' })]);
  expect(server.sockets).toHaveLength(0);
  const controller = new AbortController();
  const aborted = failureOf(discovery.all(controller.signal));
  const others = Promise.all([discovery.ofType(WIDGET), discovery.ofName('wd')]);
  controller.abort(new Error('enough'));
  await others;
  expect(await aborted).toBe(controller.signal.reason);
  expect(server.requests).toHaveLength(2);
  discovery.invalidate();
  await discovery.all();
  expect(server.requests).toHaveLength(4);
});

test('a failed fetch is not remembered', async () => {
  const server = await serve('h2', (request, response, nth) =>
    nth < 2 ? refuse(response, 403) : aggregated(request, response, nth),
  );
  const { discovery } = await connectTo(server);
  await expect(discovery.all()).rejects.toMatchObject({ status: 403 });
  expect(await discovery.all()).toHaveLength(6);
});

test('the cache is always revalidated, and may be damaged or unwritable', async () => {
  const server = await serve('h2', aggregated);
  const at = folderWith({ file: '' });
  async function statuses(KUBECACHEDIR: string): Promise<string[]> {
    const log: string[] = [];
    const { discovery } = await connectTo(server, { env: { KUBECACHEDIR }, onRequest: (line) => log.push(line) });
    expect(await discovery.all()).toHaveLength(6);
    return log.map((line) => line.split(' ')[2] ?? '');
  }
  expect(await statuses(at())).toEqual(['200', '200']);
  expect(await statuses(at())).toEqual(['304', '304']);
  const folder = 'kubectl-rollout-await/discovery';
  for (const name of readdirSync(at(folder))) writeFileSync(at(`${folder}/${name}`), '{"etag":');
  expect(await statuses(at())).toEqual(['200', '200']);
  expect(await statuses(at('file'))).toEqual(['200', '200']);
});
