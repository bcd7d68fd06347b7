import { expect, test } from 'vitest';
import { backendRefsOf } from '../../../src/await/links/backends.js';
import { producersIn } from '../../../src/await/links/producers.js';
import { selectionFaults } from '../../../src/await/links/selection.js';
import { podOf, workload } from './support.js';

const object = (apiVersion, kind, name, spec, namespace = 'shop') => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
  spec,
});
const WEB = { label: 'deployment/web', template: workload(podOf({ ports: [{ name: 'http' }] })).spec.template };

test.for([
  [{ selector: { app: 'web' }, ports: [{ targetPort: 'http' }, { targetPort: 9090 }] }, []],
  [{ selector: { app: 'web', 'pod-template-hash': 'abc' } }, []],
  [{ selector: { app: 'wbe' } }, ['its selector app=wbe matches no pod and no template; deployment/web has app=web']],
  [{ selector: { app: 'billing' } }, ['its selector app=billing matches no pod and no template']],
  [
    { selector: { app: 'web' }, ports: [{ targetPort: 'web' }] },
    ['its targetPort "web" is not a port of deployment/web'],
  ],
  [
    { selector: { app: 'web' }, ports: [{ targetPort: 'http', protocol: 'UDP' }] },
    ['its targetPort "http" is not a UDP port of deployment/web'],
  ],
])('a Service with %j', ([spec, messages]) => {
  expect(selectionFaults({ spec }, [WEB]).map(({ message }) => message)).toEqual(messages);
});

const backend = (name, port) => ({ backend: { service: { name, port } } });
const route = (...backendRefs) =>
  object('gateway.networking.k8s.io/v1', 'HTTPRoute', 'r', { rules: [{ backendRefs }] });

test.for([
  [
    object('networking.k8s.io/v1', 'Ingress', 'i', {
      rules: [{ http: { paths: [backend('a', { number: 80 }), backend('redirect', { name: 'use-annotation' })] } }],
    }),
    ['shop/a 80'],
  ],
  [route({ name: 'a', port: 80 }, { name: 'b', namespace: 'other', port: 81 }), ['shop/a 80', 'other/b 81']],
  [route({ name: 'a', group: 'multicluster.x-k8s.io', kind: 'ServiceImport' }), []],
  [object('route.openshift.io/v1', 'Route', 'r', { to: { name: 'a' } }), ['shop/a undefined']],
])('what is pointed at (%#)', ([pointer, expected]) => {
  expect(backendRefsOf(pointer).map(({ ref, port }) => `${ref.namespace}/${ref.name} ${port}`)).toEqual(expected);
});

test.for([
  [object('external-secrets.io/v1', 'ExternalSecret', 'x', { target: { name: 'db-login' } }), true],
  [object('bitnami.com/v1alpha1', 'SealedSecret', 'db-login', {}), true],
  [object('cert-manager.io/v1', 'Certificate', 'x', { secretName: 'db-login' }), true],
  [object('postgresql.cnpg.io/v1', 'Cluster', 'db', {}), true],
  [object('bitnami.com/v1alpha1', 'SealedSecret', 'db-login', {}, 'elsewhere'), false],
  [object('cert-manager.io/v1', 'Certificate', 'x', { secretName: 'tls' }), false],
  [object('batch/v1', 'Job', 'x', { template: { spec: podOf({}, { serviceAccountName: 'maker' }) } }), true],
  [object('batch/v1', 'Job', 'x', { template: { spec: podOf() } }), false],
])('what may make the Secret db-login (%#)', ([maker, may]) => {
  const missing = { apiVersion: 'v1', kind: 'Secret', namespace: 'shop', name: 'db-login' };
  expect(producersIn([maker])(missing, workload()) === maker).toBe(may);
});
