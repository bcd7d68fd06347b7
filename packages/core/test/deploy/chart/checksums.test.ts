import { expect, test } from 'vitest';
import { withDeployedChecksums } from '../../../src/deploy/chart/checksums.js';
import { object } from '../../support/objects.js';

const [OLD, NEW] = ['a', 'b'].map((digit) => digit.repeat(64));
const renderOf = ({ annotation = OLD, setting = '1', image = 'web:1', hookSetting = '1', task = '1' }) =>
  [
    object('apps/v1', 'Deployment', 'web', {
      spec: { template: { metadata: { annotations: { checksum: annotation } }, spec: { containers: [{ image }] } } },
    }),
    object('v1', 'ConfigMap', 'settings', { data: { setting } }),
    object('v1', 'Secret', 'early', {
      metadata: { annotations: { 'helm.sh/hook': 'pre-upgrade' } },
      data: { hookSetting },
    }),
    object('batch/v1', 'Job', task, { metadata: { annotations: { 'helm.sh/hook': 'pre-upgrade' } } }),
  ].map((each) => ({ object: each }));

test.for([
  ['only the checksum', { annotation: NEW }, OLD],
  ["the checksum and a hook's Job", { annotation: NEW, task: '2' }, OLD],
  ['the checksum and a ConfigMap', { annotation: NEW, setting: '2' }, undefined],
  ["the checksum and a hook's Secret", { annotation: NEW, hookSetting: '2' }, undefined],
  ['the checksum and the image', { annotation: NEW, image: 'web:2' }, undefined],
  ['the checksum, to a short one', { annotation: 'b0b0' }, OLD],
  ['an annotation that is no checksum', { annotation: 'true' }, undefined],
])('a render that changes %s', ([, changes, annotation]) => {
  const warnings = [];
  const kept = withDeployedChecksums(renderOf(changes), renderOf({}), (text) => warnings.push(text));
  expect(kept?.[0].object.spec.template.metadata.annotations.checksum).toBe(annotation);
  expect(warnings).toHaveLength(annotation === OLD ? 1 : 0);
});
