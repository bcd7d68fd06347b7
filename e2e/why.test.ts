import { describe } from 'vitest';
import { deployment, MISSING_IMAGE, manifest, podTemplate, service } from './support/manifests.js';
import { test } from './support/test.js';
import { HELD, PROBED, startWait } from './support/waiting.js';

const isRefused = (pod) => /ErrImagePull|ImagePullBackOff/.test(JSON.stringify(pod.status));
const summary = ({ code, report }) => [
  code,
  ...report.objects
    .filter(({ kind }) => kind !== 'Node')
    .map(({ name, state, reason }) => `${name} ${state} ${reason}`),
];

describe.concurrent('why', () => {
  test('explains a broken namespace, and says the same of its dumps', async ({ ns, expect }) => {
    await ns.apply([deployment('web', { image: MISSING_IMAGE }), service('api')]);
    await ns.rollOut(deployment('api', PROBED));
    await ns.until('pod', isRefused);
    await ns.until('event', ({ message }) => message.includes('not found'));
    ns.file('all.yaml', await ns.kubectl('get', 'all,events', '-o', 'yaml'));
    ns.file('dump.txt', await ns.kubectl('cluster-info', 'dump', '--namespaces', ns.name));

    const offline = { kubeconfig: ns.file('no-cluster', '') };
    const why = async (line, options) => summary(await startWait(ns, `why ${line}`, options).result);
    const web = 'web failed ImageNotFound';
    const api = 'api ready Ready';
    expect(await why('--grace=0s')).toEqual([1, web, api]);
    expect(await why('deploy/web --grace=1h')).toEqual([3, 'web progressing Starting']);
    expect(await why('--local -f all.yaml --grace=0s', offline)).toEqual([1, web, api, api]);
    expect(await why('--local -f dump.txt --grace=0s', offline)).toEqual([1, web, api, api]);
    expect(await why('--local -f all.yaml deploy/api', offline)).toEqual([0, api]);
  });

  test('does not overlook pods whose owner is of another kind', async ({ ns, expect }) => {
    const spec = { template: podTemplate('old', HELD) };
    await ns.apply([deployment('web', { replicas: 0 }), manifest('v1', 'ReplicationController', 'old', { spec })]);
    await ns.untilRolledOut('deployment/web');
    const { metadata } = await ns.until('pod');
    const { code, report } = await startWait(ns, 'why').result;
    expect([code, ...report.objects.map(({ name }) => name)]).toEqual([3, metadata.name, 'web']);
  });

  test.for([
    ['--local', '--local needs the saved objects'],
    ['--local -f - svc/web svc/typo', 'svc/typo is not in the input'],
    ['', 'there is no Deployment'],
  ])('"why %s" cannot do its job', async ([line, message], { ns, expect }) => {
    const { code, stderr } = await ns.plugin(`why ${line}`.trim().split(' '), { input: [service('web')] });
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});
