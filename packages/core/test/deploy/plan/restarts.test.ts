import fc from 'fast-check';
import { expect, test } from 'vitest';
import { restartMarksOf, withRestartMarks } from '../../../src/deploy/ownership/restart-marks.js';
import { restartsIn } from '../../../src/deploy/plan/restarts.js';
import { keyOfObject } from '../../../src/model/object.js';
import { workload } from '../../support/objects.js';
import { MANAGER, map } from './support.js';

const VARIABLE = { env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'settings', key: 'read' } } }] };
const settings = (read, other = '1', annotations = {}) => map('settings', { annotations }, { data: { read, other } });

function reader({ container = VARIABLE, annotations = {}, onTemplate = { team: 'shop' }, replicas = 1 } = {}) {
  const volumes = [{ name: 'v', configMap: { name: 'settings' } }];
  const template = {
    metadata: { annotations: onTemplate },
    spec: { containers: [{ name: 'app', ...container }], volumes },
  };
  return workload('Deployment', { metadata: { annotations }, spec: { replicas, template } });
}

/** What a run would write, given what is live, and whether it restarts the reader. */
function applied(live, set) {
  const objects = set.map((desired, index) => {
    const check = { live: live[index], after: withRestartMarks(desired, restartMarksOf(live[index])) };
    return { key: keyOfObject(desired), desired, gates: [], events: [], check };
  });
  const restarts = restartsIn(objects, { isEnabled: true, manager: MANAGER, pods: new Map([['shop', []]]) });
  const written = objects.map(({ key, check: { after } }) =>
    withRestartMarks(after, restarts.get(key)?.restartMarks ?? restartMarksOf(after)),
  );
  return { written, restarts: restarts.get(objects[1].key)?.restartsFor?.length > 0 };
}

const mounted = (more) => ({ container: { volumeMounts: [{ name: 'v', ...more }] } });

test.for([
  ['a variable', {}, true],
  ['all keys as variables', { container: { envFrom: [{ configMapRef: { name: 'settings' } }] } }, true],
  ['a file with a subPath', mounted({ subPath: 'read' }), true],
  ['another file with a subPath', mounted({ subPath: 'other' }), false],
  ['a folder, which the kubelet updates', mounted({}), false],
  ['no replicas', { replicas: 0 }, false],
  ['an opt-out', { annotations: { 'rollout-await/restart-on-config': 'false' } }, false],
  ['Reloader', { annotations: { 'reloader.stakater.com/auto': 'true' } }, false],
  ['Reloader, by name', { annotations: { 'configmap.reloader.stakater.com/reload': 'a, sett.*' } }, false],
  ['Reloader, for another name', { annotations: { 'configmap.reloader.stakater.com/reload': 'a' } }, true],
  ['Reloader, for Secrets only', { annotations: { 'secret.reloader.stakater.com/auto': 'true' } }, true],
  ['a checksum that stays as it is', { onTemplate: { 'checksum/config': '1' } }, true],
])('with %s, a changed value restarts the workload: %s', ([, options, expected]) => {
  expect(applied([settings('1'), reader(options)], [settings('2'), reader(options)]).restarts).toBe(expected);
});

test('a checksum that changes is restart enough', () => {
  const set = (value) => [settings(value), reader({ onTemplate: { 'checksum/config': value } })];
  expect(applied(set('1'), set('2')).restarts).toBe(false);
});

test('in any history of runs and kills, a whole run leaves pods with the present value, and restarts only for one', () => {
  const run = fc.record({
    read: fc.constantFrom('1', '2', '3'),
    other: fc.constantFrom('1', '2'),
    isKilled: fc.boolean(),
  });
  const property = fc.property(fc.array(run, { maxLength: 12 }), (runs) => {
    let live = [settings('1'), reader()];
    let inPods = '1';
    for (const { read, other, isKilled } of runs) {
      const set = [settings(read, other), reader()];
      const { written, restarts } = applied(live, set);
      live = [written[0], isKilled ? live[1] : written[1]];
      if (isKilled) continue;
      expect(restarts).toBe(inPods !== read);
      inPods = read;
      expect(applied(live, set)).toEqual({ written: live, restarts: false });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
