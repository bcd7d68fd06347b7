import { describe, expect, test } from 'vitest';
import { object, rollout, UP, workload } from '../../support/objects.js';
import { judged, ScriptedRun } from '../../support/scripted-run.js';
import { clusterScoped, textOf } from '../diagnosis/support.js';

const NETWORKING = 'networking.k8s.io/v1';
const AS_BYSTANDER = { target: { isBystander: true } };
const service = (spec = {}) =>
  object('v1', 'Service', 'web', {
    spec: { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 8080 }], ...spec },
  });
const listening = (ports, name = 'web', container = {}) =>
  rollout([UP], {
    name,
    pods: { container: { ports: ports.map((containerPort) => ({ containerPort })), ...container } },
  });

describe('a Service', () => {
  const policy = (ingress) =>
    object(NETWORKING, 'NetworkPolicy', 'deny', { spec: { podSelector: {}, policyTypes: ['Ingress'], ingress } });
  const from = (app) => [{ from: [{ podSelector: { matchLabels: { app } } }] }];
  const WEB = listening([8080]);

  test.for([
    ['the right port', [service(), ...WEB], /^$/],
    ['a pod that declares no port', [service(), ...listening([])], /^$/],
    [
      'another port',
      [service(), ...listening([7070])],
      /^note: its targetPort 8080 is not a port of .*, which declares 7070$/,
    ],
    [
      'a port that is only probed',
      [service(), ...listening([7070], 'web', { readinessProbe: { tcpSocket: { port: 8080 } } })],
      /^$/,
    ],
    [
      'another port than the probed one',
      [service(), ...listening([], 'web', { readinessProbe: { tcpSocket: { port: 7070 } } })],
      /^note: .*is probed on 7070/,
    ],
    [
      'a policy for a namespace that does not exist',
      [service(), ...WEB, policy([{ from: [{ namespaceSelector: { matchLabels: { team: 'none' } } }] }])],
      /namespaces that do not exist reach it/,
    ],
    ['another protocol', [service({ ports: [{ port: 8080, protocol: 'UDP' }] }), ...WEB], /^note: .*not a UDP port/],
    ['another port, if it is headless', [service({ clusterIP: 'None' }), ...listening([7070])], /^$/],
    ['a canary', [service(), ...WEB, ...listening([8080], 'canary')], /^$/],
    ['a worker', [service(), ...WEB, ...listening([], 'mailer')], /^note: it also selects the pods of \S*mailer/],
    [
      'a policy without rules',
      [service(), ...WEB, policy()],
      /^note: networkpolicy\/deny lets nothing reach its pods on port 8080/,
    ],
    [
      "a policy for the Service's own port",
      [service(), ...WEB, policy([{ ports: [{ port: 80 }] }])],
      /lets nothing reach/,
    ],
    ["a policy for the pod's port", [service(), ...WEB, policy([{ ports: [{ port: 8080 }] }])], /^$/],
    ['a policy for clients that exist', [service(), ...WEB, policy(from('web'))], /^$/],
    ['a policy for clients that do not', [service(), ...WEB, policy(from('typo'))], /only pods with app=typo/],
    ['a load balancer that never came', [service({ type: 'LoadBalancer' }), ...WEB], /^LoadBalancerPending/],
  ])('with %s', ([, objects, text]) => {
    const { report } = new ScriptedRun(objects, { mode: 'once', targets: objects.slice(0, 2), ...AS_BYSTANDER });
    const { causes = [], warnings = [] } = report.objects?.find(({ kind }) => kind === 'Service') ?? {};
    expect([...causes.map(({ reason }) => reason), ...warnings.map((each) => `note: ${each}`)].join('\n')).toMatch(
      text,
    );
  });

  test.for([
    [{}, 2, /is not headless/],
    [{}, 1, /^$/],
    [{ clusterIP: 'None' }, 2, /^$/],
  ])('with %j that governs a StatefulSet of %i', ([spec, replicas, text]) => {
    const set = workload('StatefulSet', { spec: { serviceName: 'web', replicas } });
    expect(textOf([service(spec), set, ...rollout([UP], { pods: { owner: set } }).slice(3)])).toMatch(text);
  });

  test.for([
    [{}, 'a ClusterIP Service'],
    [{ readinessProbe: undefined }, 'a ClusterIP Service; no probe checks port 8080'],
  ])('says whether a probe vouches for its port, case %#', ([container, message]) => {
    expect(judged([service(), ...listening([8080], 'web', container)]).message).toBe(message);
  });
});

describe('an Ingress', () => {
  const backend = (number = 80, name = 'web') => ({ defaultBackend: { service: { name, port: { number } } } });
  const ingress = (spec, more = {}) =>
    object(NETWORKING, 'Ingress', 'web', { spec: { ...backend(), ...spec }, ...more });
  const SERVED = { status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } };
  const NGINX = clusterScoped(NETWORKING, 'IngressClass', 'nginx');
  const TLS = { tls: [{ secretName: 'cert' }] };
  const annotated = (key) => ({ ...SERVED, metadata: { annotations: { [key]: 'x' } } });

  test.for([
    [
      'a misspelt class',
      [ingress({ ingressClassName: 'ngnix' }), NGINX],
      /^MissingIngressClass stuck: .*"ngnix" not found; the cluster has nginx/,
    ],
    ['a class, where there is none', [ingress({ ingressClassName: 'nginx' })], /^note: .*has no other/m],
    ['a class that is served all the same', [ingress({ ingressClassName: 'edge' }, SERVED), NGINX], /^$/],
    ["GKE's class", [ingress({ ingressClassName: 'gce' }), NGINX], /^note: its readiness could not[^\n]*$/],
    ['no certificate', [ingress(TLS, SERVED)], /^MissingSecret slow: its TLS secret "cert"/],
    ['a certificate', [ingress(TLS, SERVED), object('v1', 'Secret', 'cert')], /^$/],
    ['a certificate that is to be issued', [ingress(TLS, annotated('cert-manager.io/issuer'))], /^note: /],
    [
      'TLS that is left to the pod',
      [ingress(TLS, annotated('nginx.ingress.kubernetes.io/ssl-passthrough'))],
      /^note: /,
    ],
    ['a targetPort', [ingress(backend(8080), SERVED)], /^note: .*only some controllers/],
    ['no such port', [ingress(backend(9090), SERVED)], /^PortNotFound/],
    [
      'a redirect',
      [ingress(backend(80, 'dummy'), annotated('nginx.ingress.kubernetes.io/permanent-redirect'))],
      /^note: /,
    ],
    [
      "a port's error",
      [
        ingress(
          {},
          { status: { loadBalancer: { ingress: [{ ip: '192.0.2.1', ports: [{ port: 443, error: 'CertError' }] }] } } },
        ),
      ],
      /^note: .*CertError for port 443/,
    ],
  ])('with %s', ([, objects, text]) => expect(textOf([...objects, service(), ...listening([8080])])).toMatch(text));

  const headless = object('v1', 'Service', 'all', { spec: { selector: { app: 'web' } } });
  const idle = service({ selector: { app: 'web', track: 'next' } });

  test.for([
    ['is idle beside a sibling', idle, {}, /^NoMatchingPods slow: it leads to service\/web/],
    ["is idle, and a canary's", idle, annotated('nginx.ingress.kubernetes.io/canary'), /^$/],
    [
      'names a port that no pod has',
      service({
        ports: [
          { port: 80, targetPort: 'htp' },
          { port: 81, targetPort: 8080 },
        ],
      }),
      {},
      /^PortNotFound/,
    ],
    ['has no selector and no endpoints', service({ selector: undefined }), {}, /^note: .*no endpoints/],
  ])('whose backend %s', ([, backend, more, text]) => {
    expect(textOf([ingress({}, { ...SERVED, ...more }), backend, headless, ...listening([8080])])).toMatch(text);
  });

  test('with a misspelt class fails a wait', () => {
    expect(new ScriptedRun([ingress({ ingressClassName: 'ngnix' }), NGINX, service()]).at(100).ending).toBe(
      'failed at 60',
    );
  });
});

describe('a route', () => {
  const API = 'gateway.networking.k8s.io/v1';
  const route = (parent = {}) =>
    object(API, 'HTTPRoute', 'web', { spec: { parentRefs: [{ name: 'edge', ...parent }] } });
  const gateway = object(API, 'Gateway', 'edge', {
    spec: { gatewayClassName: 'envoy', listeners: [{ name: 'https', tls: { certificateRefs: [{ name: 'cert' }] } }] },
  });

  test.for([
    [[route()], /^MissingGateway stuck: gateway "edge" not found/],
    [[route({ namespace: 'infra' }), gateway], /not found in namespace "infra"/],
    [
      [route(), gateway],
      /^MissingGatewayClass stuck: gateway\/edge: .*way: edge envoy.*MissingSecret.*way: edge cert/s,
    ],
    [[route({ kind: 'Service', group: '' })], /^(?!.*Missing)/s],
  ])('case %#', ([objects, text]) => expect(textOf(objects)).toMatch(text));
});

describe('an autoscaler', () => {
  const target = { type: 'Utilization', averageUtilization: 70 };
  const autoscaler = (metric) =>
    object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
      spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, metrics: [metric] },
    });
  const CPU = autoscaler({ resource: { name: 'cpu', target } });
  const REQUESTS = { resources: { requests: { cpu: '10m' } } };
  const pods = (spec) => {
    const objects = rollout([UP], { status: { readyReplicas: 1 }, pods: { spec } });
    objects[3].metadata.ownerReferences[0].name = 'web-abc';
    return objects;
  };
  const WITH_SIDECAR = { containers: [{ name: 'app', ...REQUESTS }, { name: 'shipper' }] };

  test.for([
    [CPU, WITH_SIDECAR, /^MissingRequest slow: .*no cpu request in container "shipper"/],
    [CPU, { containers: [{ name: 'app', ...REQUESTS }], initContainers: [{ name: 'setup' }] }, /^$/],
    [
      CPU,
      { containers: [{ name: 'app', ...REQUESTS }], initContainers: [{ name: 'proxy', restartPolicy: 'Always' }] },
      /"proxy"/,
    ],
    [CPU, { ...WITH_SIDECAR, ...REQUESTS }, /^$/],
    [autoscaler({ containerResource: { name: 'cpu', container: 'app', target } }), WITH_SIDECAR, /^$/],
    [
      autoscaler({ containerResource: { name: 'cpu', container: 'typo', target } }),
      WITH_SIDECAR,
      /"typo", which deployment\/web lacks/,
    ],
    [
      autoscaler({ resource: { name: 'cpu', target: { type: 'AverageValue', averageValue: '1' } } }),
      WITH_SIDECAR,
      /^$/,
    ],
  ])('case %#', ([only, spec, text]) => expect(textOf([only, ...pods(spec)])).toMatch(text));

  test('finds a target whose kind is in lower case', () => {
    const scaleTargetRef = { ...CPU.spec.scaleTargetRef, kind: 'deployment' };
    expect(textOf([{ ...CPU, spec: { ...CPU.spec, scaleTargetRef } }, ...pods(WITH_SIDECAR)])).toMatch(
      /^MissingRequest/,
    );
  });

  test('only warns in a wait', () => {
    expect(judged([CPU, ...pods(WITH_SIDECAR)])).toMatchObject({
      state: 'ready',
      warnings: [expect.stringContaining('shipper')],
    });
  });
});
