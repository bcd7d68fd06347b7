import { afterEach, expect, test, vi } from 'vitest';
import { type Image, Images, parseImage } from '../src/node/images.js';

const DIGEST = `sha256:${'a'.repeat(64)}`;
const pull = (images: Images, name: string): Promise<string | undefined> =>
  images.pull(parseImage(name) as Image, new AbortController().signal);

afterEach(() => vi.useRealTimers());

test.for([
  ['nginx', 'docker.io/library/nginx:latest'],
  ['shop/web:1.2', 'docker.io/shop/web:1.2'],
  ['localhost:5000/web:V1', 'localhost:5000/web:V1'],
  [`ghcr.io/shop/web:1@${DIGEST}`, `ghcr.io/shop/web@${DIGEST}`],
])('%s is %s', ([name = '', reference]) => {
  expect(parseImage(name)).toMatchObject({ reference });
});

test.for(['Shop/Web:1:2', 'web:1:2', 'web:', 'web 1', 'web@sha256:12', ''])('"%s" is invalid', (name) => {
  expect(parseImage(name)).toEqual({ invalid: expect.stringMatching(/^invalid reference format/) });
});

test('only the tag picks a fault', async () => {
  expect(await pull(new Images(), 'web:private')).toMatch(/401 Unauthorized$/);
  expect(await pull(new Images(), 'private/missing:1')).toBeUndefined();
});

test('a flaky image arrives 15 s after it was first asked for', async () => {
  vi.useFakeTimers();
  const images = new Images();
  expect(await pull(images, 'web:flaky')).toMatch(/503 Service Unavailable$/);
  vi.advanceTimersByTime(15_000);
  expect(await pull(images, 'web:flaky')).toBeUndefined();
});

test('a slow image takes 20 s', async () => {
  vi.useFakeTimers();
  const images = new Images();
  const image = parseImage('web:slow') as Image;
  void pull(images, 'web:slow');
  await vi.advanceTimersByTimeAsync(19_000);
  expect(images.has(image)).toBe(false);
  await vi.advanceTimersByTimeAsync(1000);
  expect(images.has(image)).toBe(true);
});
