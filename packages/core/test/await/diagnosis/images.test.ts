import { expect, test } from 'vitest';
import { event, NOT_FOUND, pod, replicaSetOf, rollout, UP, waiting, workload } from '../../support/objects.js';
import { judged } from '../../support/scripted-run.js';

const containerd = (text) =>
  `rpc error: code = Unknown desc = failed to pull and unpack image "r.example/web:2": failed to resolve reference "r.example/web:2": ${text}`;
const crio = (text, tag = '2') =>
  `initializing source docker://r.example/web:${tag}: reading manifest ${tag} in r.example/web: ${text}`;
const docker = (text) => `rpc error: code = Unknown desc = Error response from daemon: ${text}`;
const TOKEN =
  'failed to authorize: failed to fetch anonymous token: unexpected status from GET request to https://r.example/token?scope=pull';

test.for([
  ['ImageNotFound stuck', containerd('r.example/web:2: not found')],
  ['ImageNotFound stuck', containerd('r.example/unauthorized:503: not found')],
  [
    'ImageNotFound stuck',
    `Back-off pulling image "r.example/web:2": ErrImagePull: ${containerd('r.example/web:2: not found')}`,
  ],
  ['ImageNotFound stuck', crio('manifest unknown')],
  ['ImageNotFound stuck', crio('manifest unknown', '429')],
  ['ImageNotFound stuck', crio('manifest unknown', 'fix-timeout')],
  ['ImageNotFound stuck', crio('unknown: Tag 2 was deleted or has expired. To pull, revive via time machine')],
  ['ImageNotFound stuck', docker('manifest for web:2 not found: manifest unknown: manifest unknown')],
  [
    'ImageUnauthorized stuck',
    containerd(
      'pull access denied, repository does not exist or may require authorization: server message: insufficient_scope: authorization failed',
    ),
  ],
  ['ImageUnauthorized stuck', containerd(`${TOKEN}: 403 Forbidden`)],
  [
    'ImageUnauthorized stuck',
    containerd('pulling from host r.example failed with status code [manifests 2]: 401 Unauthorized'),
  ],
  ['ImageUnauthorized stuck', crio('requested access to the resource is denied')],
  ['ImageUnauthorized stuck', docker('Head "https://r.example/v2/web/manifests/2": no basic auth credentials')],
  [
    'ImageUnauthorized stuck',
    docker("pull access denied for timeout, repository does not exist or may require 'docker login'"),
  ],
  [
    'ImageRateLimited slow',
    containerd('unexpected status code https://r.example/v2/web/manifests/2: 429 Too Many Requests'),
  ],
  ['ImageRateLimited slow', docker('toomanyrequests: You have reached your pull rate limit.')],
  ['ImageRateLimited slow', 'pull QPS exceeded'],
  ['RegistryUnreachable slow', containerd(`${TOKEN}: 503 Service Unavailable`)],
  [
    'RegistryUnreachable slow',
    containerd('failed to do request: Head "https://r.example/v2/": dial tcp: lookup r.example: no such host'),
  ],
  ['RegistryUnreachable slow', crio('received unexpected HTTP status: 502 Bad Gateway')],
  [
    'RegistryUnreachable slow',
    docker(
      'Get "https://r.example/v2/": net/http: request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)',
    ),
  ],
  ['WrongArchitecture stuck', containerd('no match for platform in manifest: not found')],
  ['WrongArchitecture stuck', 'no matching manifest for linux/arm64/v8 in the manifest list entries'],
  [
    'WrongArchitecture stuck',
    'choosing image instance: no image found in manifest list for architecture arm64, variant "v8", OS linux',
  ],
  ['ImagePullFailed slow', containerd('write /var/lib/containerd/ingest/data: no space left on device')],
])('%s: %s', ([expected, message]) => {
  const { causes } = judged([pod('web', waiting('ErrImagePull', message))]);
  expect(causes.map(({ reason, severity }) => `${reason} ${severity}`)).toEqual([expected]);
});

test('pods that share a cause are one cause, which names the rollback hint', () => {
  const state = waiting('ErrImagePull', containerd('r.example/web:2: not found'));
  expect(judged(rollout([state, state], { old: [UP] }), { hintFlags: ['--context', 'a b'] }).causes).toEqual([
    {
      reason: 'ImageNotFound',
      severity: 'stuck',
      since: '2030-01-01T00:00:00Z',
      pods: ['web-new-0', 'web-new-1'],
      container: 'app',
      message: 'web:2: not found\nThe previous revision ran web:1.',
      advice: 'Check the tag, or go back',
      hint: "kubectl rollout undo deployment/web -n shop --context 'a b'",
      hintParts: {
        verb: 'rollout undo',
        object: { type: 'deployment', name: 'web' },
        flags: ['-n', 'shop', '--context', 'a b'],
      },
    },
  ]);
});

test('after two bad deploys, the rollback hint leads to the revision that serves', () => {
  const web = workload('Deployment', { image: 'web:3' });
  const [serving, broken, next] = [1, 2, 3].map((number) =>
    replicaSetOf(web, number, { status: { availableReplicas: Number(number === 1) } }),
  );
  const [cause] = judged([web, serving, broken, next, pod('a', NOT_FOUND, { owner: next })]).causes;
  expect(cause.hint).toBe('kubectl rollout undo deployment/web --to-revision=1 -n shop');
});

test("an older kubelet's bare back-off is explained by its event, or else is only slow", () => {
  const web = pod('web', waiting('ImagePullBackOff', 'Back-off pulling image "web:2"'));
  const objects = [web, event(web, 'Failed', `Failed to pull image "web:2": ${crio('manifest unknown')}`)];
  expect(judged(objects).causes).toMatchObject([{ reason: 'ImageNotFound', severity: 'stuck' }]);
  expect(judged(objects, { forbidden: ['Event'] }).causes).toMatchObject([
    { reason: 'ImagePullFailed', severity: 'slow' },
  ]);
});

test("an image's name cannot add a line to the message", () => {
  const web = pod('web', waiting('InvalidImageName', 'invalid reference format'), { container: { image: 'a\nready' } });
  expect(judged([web]).causes[0].message).toBe('a ready: invalid reference format');
});

test('a refused pull names the pull secret that does not exist', () => {
  const web = pod('web', waiting('ErrImagePull', containerd(`${TOKEN}: 401 Unauthorized`)));
  const lack = event(
    web,
    'FailedToRetrieveImagePullSecret',
    'Unable to retrieve some image pull secrets (regcred); attempting to pull the image may not succeed.',
  );
  expect(judged([web, lack]).causes[0].message).toMatch(
    /401 Unauthorized\nThe kubelet could not find the pull secret regcred\.$/,
  );
});
