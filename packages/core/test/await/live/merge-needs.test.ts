import { expect, test } from 'vitest';
import { mergedNeed } from '../../../src/await/live/kind-feeds.js';

test.for([
  [['app=b', 'app=a'], 'app in (a,b)'],
  [['release=shop,name=a', 'name=b,release=shop'], 'name in (a,b)'],
  [['app=a,tier in (x,y)', 'app=a,tier!=x'], 'app in (a)'],
  [['app=a', 'name=b'], undefined],
  [['app=a', 'app!=b'], undefined],
  [['app=a', ''], undefined],
  [Array.from({ length: 101 }, (_, index) => `app=a${index}`), undefined],
])('selectors merge by the label that tells them apart (%#)', ([selectors, merged]) => {
  expect(
    mergedNeed(selectors.map((labels) => ({ apiVersion: 'v1', kind: 'Pod', namespace: 'shop', labels })))?.labels,
  ).toBe(merged);
});
