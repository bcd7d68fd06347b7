import { expect, test } from 'vitest';
import { imageAddressOf } from '../../src/model/image-name.js';
import { coversImage, registriesOf } from '../../src/model/pull-secret.js';

const secretFor = (address) => ({
  type: 'kubernetes.io/dockerconfigjson',
  data: { '.dockerconfigjson': btoa(JSON.stringify({ auths: { [address]: { auth: 'x' } } })) },
});

test.for([
  ['r.example.com', 'r.example.com/shop/web:1', true],
  ['https://r.example.com/v2/', 'r.example.com/shop/web:1', true],
  ['r.example.com/shop', 'r.example.com/shop/web:1', true],
  ['r.example.com/other', 'r.example.com/shop/web:1', false],
  ['r.example.com', 'r.example.com:5000/web', false],
  ['r.example.com:5000', 'r.example.com:5000/web', true],
  ['*.example.com', 'r.example.com/web', true],
  ['*.example.com', 'a.r.example.com/web', false],
  ['rxexample.com', 'r.example.com/web', false],
  ['https://index.docker.io/v1/', 'shop/web', true],
  ['docker.io', 'web', true],
  ['hub.docker.com', 'web', false],
])('a login for %s and the image %s', ([address, image, covers]) => {
  expect(registriesOf(secretFor(address)).some((entry) => coversImage(entry, imageAddressOf(image)))).toBe(covers);
});

test('nothing but the host and path is taken from an address', () => {
  expect(registriesOf(secretFor('https://ci:made-up@r.example.com/?token=made-up'))).toEqual(['r.example.com']);
});

test('what is no host is left out', () => expect(registriesOf(secretFor('ghp_madeUpToken'))).toEqual([]));

test('the older format has no auths, and what is not JSON has no registries', () => {
  const old = (text) => ({ type: 'kubernetes.io/dockercfg', data: { '.dockercfg': btoa(text) } });
  expect([registriesOf(old('{"r.example.com":{}}')), registriesOf(old('{'))]).toEqual([['r.example.com'], undefined]);
});
