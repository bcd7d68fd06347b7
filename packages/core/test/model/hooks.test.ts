import { expect, test } from 'vitest';
import { isRemovedAfterRunning, withoutSkippedHooks } from '../../src/model/hooks.js';
import { object } from '../support/objects.js';

const [HELM, ARGO] = ['helm.sh/hook', 'argocd.argoproj.io/hook'];
const job = (annotations, spec = {}) => object('batch/v1', 'Job', 'task', { metadata: { annotations }, spec });

test.for([
  [{}, false],
  [{ [HELM]: '' }, false],
  [{ [HELM]: 'test' }, true],
  [{ [HELM]: 'Test' }, true],
  [{ [HELM]: 'pre-delete, post-rollback,' }, true],
  [{ [HELM]: 'pre-upgrade,pre-rollback' }, false],
  [{ [HELM]: 'pre-upgade' }, true],
  [{ [HELM]: 'crd-install' }, false],
  [{ [ARGO]: 'Skip' }, true],
  [{ [ARGO]: 'PreSync', [HELM]: 'test' }, true],
  [{ [ARGO]: 'SyncFail,PreDelete, PostDelete' }, true],
  [{ [ARGO]: 'PostSync,SyncFail' }, false],
  [{ [ARGO]: 'Skip', [HELM]: 'pre-install' }, false],
  [{ [ARGO]: 'Skip,PreSync' }, false],
  [{ [HELM]: 'pre-upgrade,crd-install' }, true],
  [{ [HELM]: 'post-install,test-success' }, false],
])('%j is skipped with a notice: %s', ([annotations, isSkipped]) => {
  const notices = [];
  const kept = withoutSkippedHooks([{ object: job(annotations) }], (notice) => notices.push(notice));
  expect([kept.length, notices.length]).toEqual(isSkipped ? [0, 1] : [1, 0]);
});

test.for([
  [{}, { ttlSecondsAfterFinished: 0 }, false],
  [{ [HELM]: 'pre-install' }, {}, false],
  [{ [HELM]: 'pre-install' }, { ttlSecondsAfterFinished: 0 }, true],
  [{ [HELM]: 'pre-install', [`${HELM}-delete-policy`]: 'before-hook-creation' }, {}, false],
  [{ [HELM]: 'pre-install', [`${HELM}-delete-policy`]: 'before-hook-creation,hook-succeeded' }, {}, true],
  [{ [ARGO]: 'PreSync', [`${ARGO}-delete-policy`]: 'HookSucceeded' }, {}, true],
])('%j with %j is removed once it has run: %s', ([annotations, spec, isRemoved]) => {
  expect(isRemovedAfterRunning(job(annotations, spec))).toBe(isRemoved);
});
