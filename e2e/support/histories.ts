import fc from 'fast-check';
import { container, type Manifest, manifest } from './manifests.js';

const optional = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
const some = <T>(...values: T[]) => optional(fc.constantFrom(...values));
const tags = optional(
  fc.dictionary(fc.constantFrom('a', 'b', 'x.io/c'), fc.constantFrom('1', '2'), { noNullPrototype: true }),
);
const metadata = fc.record({ labels: tags, annotations: tags });

const variables = fc
  .shuffledSubarray(['A', 'B', 'C'])
  .chain((names) =>
    fc.tuple(
      ...names.map((name) =>
        fc.constantFrom<object>(
          { name, value: '1' },
          { name, value: '2' },
          { name, valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
        ),
      ),
    ),
  );

const app = fc.record({
  image: fc.constantFrom('busybox:1.36', 'busybox:1.37', 'busybox:latest'),
  imagePullPolicy: some('Always', 'IfNotPresent'),
  env: optional(variables),
  ports: some([{ name: 'http', containerPort: 80 }], [{ name: 'http', containerPort: 81 }]),
  readinessProbe: some<object>({ httpGet: { port: 80 } }, { exec: { command: ['true'] } }),
  resources: some<object>({}, { requests: { cpu: '1000m' } }, { limits: { memory: '1024Mi' } }),
});

// Paused, so that no pod is ever made.
const deployments = fc
  .record({
    metadata,
    app,
    podAnnotations: tags,
    hasSidecar: fc.boolean(),
    replicas: some(0, 2),
    strategy: some<object>({ type: 'Recreate' }, { type: 'RollingUpdate' }, { rollingUpdate: { maxSurge: 2 } }),
    serviceAccountName: some('one', 'two'),
    volumes: some<object[]>([{ name: 'v', emptyDir: {} }], [{ name: 'v', configMap: { name: 'settings' } }]),
  })
  .map(({ metadata, app, podAnnotations, hasSidecar, replicas, strategy, ...pod }) => {
    const containers = [{ name: 'app', ...app }, ...(hasSidecar ? [container('side')] : [])];
    const template = { metadata: { labels: { app: 'x' }, annotations: podAnnotations }, spec: { containers, ...pod } };
    const spec = { paused: true, replicas, strategy, selector: { matchLabels: { app: 'x' } }, template };
    return manifest('apps/v1', 'Deployment', '', { metadata, spec });
  });

const values = optional(
  fc.dictionary(fc.constantFrom('a', 'b', 'c.txt'), fc.constantFrom('MQ==', 'Mg=='), { noNullPrototype: true }),
);
const configMaps = fc.record({ metadata, data: values }).map((fields) => manifest('v1', 'ConfigMap', '', fields));
const secrets = fc
  .tuple(metadata, fc.constantFrom('data', 'stringData'), values)
  .map(([metadata, field, data]) => manifest('v1', 'Secret', '', { metadata, [field]: data }));

const ports = fc.constantFrom<object[]>(
  [{ port: 80 }],
  [{ port: 81 }],
  [{ name: 'a', port: 80, targetPort: 8080 }],
  [
    { name: 'a', port: 80 },
    { name: 'b', port: 81 },
  ],
);
const services = fc
  .record({ metadata, spec: fc.record({ ports, selector: tags, sessionAffinity: some('None', 'ClientIP') }) })
  .map((fields) => manifest('v1', 'Service', '', fields));

/** Fields that no generated manifest has, so that only their writer ever owns them. */
const inApp = (fields: object) => ({ spec: { template: { spec: { containers: [{ name: 'app', ...fields }] } } } });
const FOREIGN_TAGS = [
  { metadata: { labels: { foreign: 'label' } } },
  { metadata: { annotations: { foreign: 'note' } } },
];
const FOREIGN_KEY = { data: { foreign: 'a2V5' } };
const FOREIGN_IN_POD = [
  { spec: { template: { metadata: { annotations: { foreign: 'restart' } } } } },
  inApp({ env: [{ name: 'foreign', value: 'variable' }] }),
];
/** Fields that manifests have too. */
const CONTESTED_TAG = { metadata: { labels: { a: 'edited' } } };

export type Act =
  | { readonly by: 'client-side' | 'server-side' | 'kubectl-server-side' | 'plugin'; readonly object: Manifest }
  | { readonly by: 'editor'; readonly patch: object }
  | { readonly by: 'migrate' | 'migrate-back' | 'untrack' };

export interface History {
  readonly acts: readonly Act[];
  readonly last: Manifest;
}

function historiesOf(objects: fc.Arbitrary<Manifest>, patches: readonly object[]): fc.Arbitrary<History> {
  const by = fc.constantFrom('client-side', 'client-side', 'server-side', 'kubectl-server-side', 'plugin');
  const applying = fc.record({ by, object: objects });
  const editing = fc.record({
    by: fc.constant('editor'),
    patch: fc.constantFrom(...FOREIGN_TAGS, CONTESTED_TAG, ...patches),
  });
  const moving = fc.record({ by: fc.constantFrom('migrate', 'migrate-back', 'untrack') });
  return fc
    .tuple(applying, fc.array(fc.oneof(applying, editing, editing, moving), { maxLength: 5 }), objects)
    .map(([first, rest, last]) => ({ acts: [first, ...rest] as Act[], last }));
}

/** What happened to one object, and the manifest that is applied next. */
export const histories = fc.oneof(
  { weight: 4, arbitrary: historiesOf(deployments, [...FOREIGN_IN_POD, inApp({ image: 'busybox:hotfix' })]) },
  { weight: 1, arbitrary: historiesOf(configMaps, [FOREIGN_KEY, { data: { a: 'edited' } }]) },
  { weight: 1, arbitrary: historiesOf(secrets, [FOREIGN_KEY, { data: { a: 'ZWRpdGVk' } }]) },
  { weight: 1, arbitrary: historiesOf(services, []) },
);
