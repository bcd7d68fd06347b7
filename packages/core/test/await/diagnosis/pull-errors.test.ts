import { describe, expect, test } from 'vitest';
import {
  at,
  event,
  NOT_FOUND,
  object,
  ownedBy,
  pod,
  podSet,
  rollout,
  template,
  UP,
  waiting,
} from '../../support/objects.js';
import { judged } from '../../support/scripted-run.js';
import { causesOf, findingsOf } from './support.js';

const pull = (text, code = 'Unknown') =>
  `rpc error: code = ${code} desc = failed to pull and unpack image "r.example/web:2": ${text}`;
const resolve = (text) => pull(`failed to resolve reference "r.example/web:2": ${text}`);
const crio = (text, host = 'r.example') => `reading manifest 2 in ${host}/web: ${text}`;
const ABSENT = resolve('r.example/web:2: not found');
const ANONYMOUS = resolve(
  'failed to authorize: failed to fetch anonymous token: unexpected status from GET request to https://r.example/token: 401 Unauthorized',
);
const DENIED = resolve(
  'pull access denied, repository does not exist or may require authorization: authorization failed',
);
const DOWN = resolve('failed to do request: Head "https://r.example/v2/": dial tcp 10.0.0.1:443: i/o timeout');
const joined = (...errors) => `[${errors.join(', ')}]`;
const mirrored = (mirror, primary) =>
  `initializing source docker://r.example/web:2: (Mirrors also failed: [m.example/web:2: ${mirror}]): r.example/web:2: ${primary}`;
const BLOCKED = 'registry r.example is blocked in /etc/containers/registries.conf or /etc/containers/registries.conf.d';
const MIRROR_DOWN = 'pinging container registry m.example: Get "https://m.example/v2/": dial tcp: connection refused';
const DIGEST = `sha256:${'ab'.repeat(32)}`;

test.for([
  ['ImageNotFound stuck', joined(ABSENT, ANONYMOUS)],
  ['ImageNotFound stuck', joined(DENIED, ANONYMOUS, ANONYMOUS.replace('401', '403'), ABSENT)],
  ['ImageNotFound stuck', `Back-off pulling image "web:2": ErrImagePull: ${joined(ABSENT, ANONYMOUS)}`],
  ['ImageNotFound stuck', joined(crio('unauthorized: who are you'), crio('manifest unknown'))],
  ['ImageUnauthorized stuck', joined(DENIED, ANONYMOUS)],
  ['WrongArchitecture stuck', joined(pull('no match for platform in manifest: not found'), ANONYMOUS)],
  ['RegistryUnreachable slow', joined(DOWN, ANONYMOUS)],
  ['RegistryUnreachable slow', joined(ABSENT, DOWN)],
  ['ImagePullFailed slow', joined(pull('failed to copy: context canceled', 'Canceled'), ANONYMOUS)],
  ['ImagePullFailed slow', joined(pull('something new'), ANONYMOUS)],

  [
    'ImagePullFailed slow',
    pull(`failed to prepare extraction snapshot "x": parent snapshot ${DIGEST} does not exist: not found`),
  ],
  ['ImagePullFailed slow', pull(`content digest ${DIGEST}: not found`)],
  ['ImagePullFailed slow', pull('lease does not exist: not found')],
  ['ImagePullFailed slow', pull('something new: not found')],
  ['ImagePullFailed slow', pull('mkdir /var/lib/containerd/404: permission denied: unknown')],
  ['ImagePullFailed slow', pull('unexpected commit size 404, expected 500: failed precondition')],
  ['ImagePullFailed slow', pull('failed to copy: write /var/lib/containerd/data: input/output error')],
  [
    'ImageNotFound stuck',
    pull(`failed to copy: could not fetch content descriptor ${DIGEST} (a/b) from remote: not found`),
  ],
  ['ImageNotFound stuck', resolve('r.example/lease:1-snapshot: not found')],
  ['ImageNotFound stuck', crio('unknown: artifact shop/web:2 not found')],
  ['ImageNotFound stuck', crio('StatusCode: 404, "<html>"')],
  [
    'ImageNotFound stuck',
    `unable to pull image or OCI artifact: pull image err: ${crio('manifest unknown')}; artifact err: EOF`,
  ],

  ['ImageNotFound stuck', mirrored(crio('unauthorized', 'm.example'), crio('manifest unknown'))],
  ['ImageNotFound stuck', mirrored(crio('manifest unknown', 'm.example'), BLOCKED)],
  ['RegistryUnreachable slow', mirrored(MIRROR_DOWN, BLOCKED)],
  [
    'RegistryUnreachable slow',
    'image pull failed for web:2 because the registry is unavailable',
    'RegistryUnavailable',
  ],

  ['ImageRefused stuck', BLOCKED],
  [
    'ImageRefused stuck',
    'Failed to inspect image "": short name mode is enforcing, but image name timeout returns ambiguous list',
    'ImageInspectError',
  ],
  [
    'ImageRefused stuck',
    'short-name "web:2" did not resolve to an alias and no unqualified-search registries are defined in "/etc/r.conf"',
  ],
  ['ImagePullFailed slow', 'Failed to inspect image "web:2": layer not known', 'ImageInspectError'],
  [
    'ImageRefused stuck',
    'image pull failed for web:2 because the signature validation failed: x509: unknown authority',
    'SignatureValidationFailed',
  ],
  [
    'ImageRefused stuck',
    'Back-off pulling image "web:2": SignatureValidationFailed: image pull failed for web:2 because the signature validation failed',
    'ImagePullBackOff',
  ],
  ['ImageRefused stuck', 'Source image rejected: Running image docker://r.example/web:2 is rejected by policy.'],
  ['RegistryUnreachable slow', 'Source image rejected: Get "https://sig.example/1": dial tcp: i/o timeout'],
  [
    'ImageRefused stuck',
    resolve('unexpected status from HEAD request to https://r.example/v2/: 412 Precondition Failed'),
  ],
  [
    'ImagePullFailed slow',
    crio(
      'unknown: current image with "Pending" status of vulnerability scanning cannot be pulled due to configured policy',
    ),
  ],
  [
    'ImageRefused stuck',
    pull('not implemented: media type "a/b" is no longer supported since containerd v2.1, please rebuild'),
  ],
  ['ImageRefused stuck', pull('Pulling Schema 1 images have been deprecated and disabled by default')],
])('%s: %s', ([expected, message, reason = 'ErrImagePull']) => {
  expect(causesOf([pod('web', waiting(reason, message))])).toEqual([expected]);
});

test('of joined errors, only the one that decides is shown', () => {
  expect(judged([pod('web', waiting('ErrImagePull', joined(ANONYMOUS, ABSENT)))]).causes[0].message).toBe(
    'web:2: not found',
  );
});

test('a fault on the node does not suggest a rollback', () => {
  const state = waiting('ErrImagePull', pull('no space left on device'));
  expect(judged(rollout([state], { old: [UP] })).causes).toMatchObject([{ hint: 'kubectl describe node/node-1' }]);
});

test('an invalid name that has been corrected in place is not fatal', () => {
  const complaint = (image) => waiting('InvalidImageName', `Failed to apply default image tag "${image}": invalid`);
  expect(causesOf([pod('web', complaint('web:2'))])).toEqual(['InvalidImageName fatal']);
  expect(causesOf([pod('web', complaint('Web:2'))])).toEqual(['PodNotReady slow']);
});

describe('a pod with an image volume', () => {
  const mounting = (state) =>
    pod('web', state, { spec: { volumes: [{ name: 'm', image: { reference: 'model:9' } }] } });
  const ofPod = (each) => ({ ...each, involvedObject: { ...each.involvedObject, fieldPath: undefined } });

  test.for([
    ['model:9 (volume "m"): not found', waiting('ErrImagePull', 'docker.io/library/model:9: not found')],
    ['web:2: not found', NOT_FOUND],
    ['model:9 (volume "m"): not found', waiting('ImagePullBackOff', 'Back-off pulling image "model:9"')],
    [
      'model:9 (volume "m"): not on the node, and pullPolicy is Never',
      waiting('ErrImageNeverPull', 'Container image "model:9" is not present'),
    ],
  ])('says %s (%#)', ([message, state]) => {
    const web = mounting(state);
    const failure = ofPod(event(web, 'Failed', 'Failed to pull image "model:9": docker.io/library/model:9: not found'));
    expect(judged([web, failure]).causes).toMatchObject([{ message }]);
  });

  test('names the volume that is slow to be pulled', () => {
    const web = mounting(waiting('ContainerCreating'));
    const pulling = ofPod(event(web, 'Pulling', 'Pulling image "model:9"', 1, 'Normal'));
    expect(judged([web, pulling], { after: 11 }).causes).toMatchObject([{ message: 'model:9: still being pulled' }]);
  });
});

test("a failed pull is dated by the latest of its pods' attempts, where events show one", () => {
  const objects = rollout([NOT_FOUND, NOT_FOUND]);
  const attempts = objects
    .slice(-2)
    .flatMap((each, index) => [
      event(each, 'Failed', 'Failed to pull image "web:2": not found', -20 + index),
      event(each, 'Failed', 'Error: ImagePullBackOff', -1),
    ]);
  expect(findingsOf([...objects, ...attempts])).toMatchObject([{ triedAt: Date.parse(at(-19)) }]);
  expect(findingsOf(objects)).toMatchObject([{ triedAt: undefined }]);
});

describe('the rollback hint', () => {
  const hintOf = (objects) => judged(objects).causes[0].hint;
  const DESCRIBE = 'kubectl describe pod/web-new-0 -n shop';
  const withHistory = (objects, ...hashes) => [
    ...objects,
    ...hashes.map((hash, index) =>
      object('apps/v1', 'ControllerRevision', hash, {
        metadata: { ownerReferences: ownedBy(objects[0]), labels: { 'controller-revision-hash': hash } },
        revision: index + 1,
        data: { spec: { template: template('web', `web:${hash}`) } },
      }),
    ),
  ];

  test.for(['StatefulSet', 'DaemonSet'])('of a %s skips a revision that never served', (kind) => {
    const objects = podSet(kind, [['good'], ['new', NOT_FOUND]]);
    const undo = `kubectl rollout undo ${kind.toLowerCase()}/web`;
    expect(hintOf(withHistory(objects, 'good', 'new'))).toBe(`${undo} -n shop`);
    expect(hintOf(withHistory(objects, 'good', 'bad', 'new'))).toBe(`${undo} --to-revision=1 -n shop`);
  });

  test('of a StatefulSet with one pod leads to its last complete revision', () => {
    const objects = podSet('StatefulSet', [['new', NOT_FOUND]], { status: { currentRevision: 'good' } });
    expect(hintOf(withHistory(objects, 'good', 'bad', 'new'))).toContain('--to-revision=1');
  });

  test('is not offered where the old pods are broken too', () => {
    expect(hintOf(rollout([NOT_FOUND], { old: [NOT_FOUND] }))).toBe(DESCRIBE);
  });

  test('is not offered where an undo would be refused, or undone', () => {
    const [web, ...rest] = rollout([NOT_FOUND], { old: [UP] });
    const ownerReferences = ownedBy(object('example.com/v1', 'Shop', 'shop'));
    expect(hintOf([{ ...web, metadata: { ...web.metadata, ownerReferences } }, ...rest])).toBe(DESCRIBE);
    expect(judged([{ ...web, spec: { ...web.spec, paused: true } }, ...rest]).causes[1].hint).toBe(DESCRIBE);
  });
});
