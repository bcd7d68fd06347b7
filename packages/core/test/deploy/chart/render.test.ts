import { expect, test } from 'vitest';
import { manifestsIn } from '../../../src/deploy/chart/render.js';
import { configMap } from '../../manifest/support.js';

test("each object of Helm's output has the path of its template", () => {
  const manifests = manifestsIn({
    version: 1,
    info: {},
    chart: { metadata: { name: 'shop', version: '1.0.0' } },
    manifest: ['a', 'b'].map((name) => `---\n# Source: shop/templates/${name}.yaml\n${configMap(name)}`).join(''),
    hooks: [{ path: 'shop/templates/hook.yaml', manifest: configMap('hook') }],
  });
  expect(manifests.map(({ object, place }) => [object.metadata.name, place?.file])).toEqual([
    ['a', 'shop/templates/a.yaml'],
    ['b', 'shop/templates/b.yaml'],
    ['hook', 'shop/templates/hook.yaml'],
  ]);
});
