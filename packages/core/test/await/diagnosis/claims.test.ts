import { expect, test } from 'vitest';
import { condition, event, object } from '../../support/objects.js';
import { brief } from '../../support/saved.js';
import { judged } from '../../support/scripted-run.js';

const claim = (spec, status, ...conditions) =>
  object('v1', 'PersistentVolumeClaim', 'data', {
    spec,
    status: {
      phase: 'Bound',
      capacity: { storage: '1Gi' },
      conditions: conditions.map((type) => condition(type, 'True', '', /Error/.test(type) ? 'the driver says no' : '')),
      ...status,
    },
  });
const sized = (storage, stage, ...conditions) =>
  claim({ resources: { requests: { storage } } }, { allocatedResourceStatuses: { storage: stage } }, ...conditions);
const moved = (status, target, ...conditions) =>
  claim(
    { volumeAttributesClassName: 'fast' },
    { modifyVolumeStatus: status && { status, targetVolumeAttributesClassName: target } },
    ...conditions,
  );
const growing = sized('2Gi', undefined, 'Resizing');
const refusal = (time) => event(growing, 'VolumeResizeFailed', 'the driver says no', time);

test.for([
  [
    'progressing Resizing ResizeFailed',
    sized('2Gi', 'ControllerResizeInfeasible', 'Resizing', 'ControllerResizeError'),
  ],
  ['progressing Resizing ResizeFailed', sized('2Gi', 'ControllerResizeInProgress', 'ControllerResizeError')],
  ['progressing Resizing ResizeFailed', sized('2Gi', 'ControllerResizeFailed')],
  [
    'progressing Resizing ResizeFailed',
    sized('2Gi', 'NodeResizeInfeasible', 'FileSystemResizePending', 'NodeResizeError'),
  ],
  ['ready Ready !', sized('2Gi', 'NodeResizePending', 'FileSystemResizePending')],
  ['progressing Resizing', sized('2Gi', 'ControllerResizeInProgress', 'Resizing')],
  ['ready Ready', sized('1Gi', undefined, 'ControllerResizeError')],
  ['progressing Resizing ResizeFailed', growing, refusal(1)],
  ['progressing Resizing', growing, refusal(-60)],
  ['progressing Modifying', moved()],
  ['progressing Modifying', moved('InProgress', 'fast', 'ModifyingVolume')],
  ['progressing Modifying ModifyFailed', moved('InProgress', 'fast', 'ModifyVolumeError')],
  ['progressing Modifying ModifyFailed', moved('Infeasible', 'fast')],
  ['progressing Modifying ModifyFailed', moved('Pending')],
  ['progressing Modifying', moved('Infeasible', 'earlier', 'ModifyVolumeError')],
  ['ready Ready', claim({ volumeAttributesClassName: 'fast' }, { currentVolumeAttributesClassName: 'fast' })],
  ['ready Ready', claim({}, { modifyVolumeStatus: { status: 'Infeasible', targetVolumeAttributesClassName: 'fast' } })],
])('%s (%#)', ([expected, ...objects]) => expect(brief(judged(objects, { after: 10 }))).toBe(expected));

test("a refusal has the driver's words, and the sizes that may still be asked for", () => {
  expect(judged([sized('9Ti', 'ControllerResizeInfeasible', 'ControllerResizeError')]).causes).toMatchObject([
    { severity: 'slow', message: 'the driver says no', advice: expect.stringContaining('more than the present 1Gi') },
  ]);
});
