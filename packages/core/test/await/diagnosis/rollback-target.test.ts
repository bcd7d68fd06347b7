import { expect, test } from 'vitest';
import { at, condition, NOT_FOUND, pod, replicaSetOf, rollout, UP, workload } from '../../support/objects.js';
import { explained } from '../../support/saved.js';

const DOWN_AT = -100;

/** A Deployment that is down at its third revision. Each earlier one is [made, scaled to zero], from `DOWN_AT`. */
function afterRevisions(lives, type) {
  const web = workload('Deployment', {
    image: 'web:3',
    spec: { strategy: { type } },
    status: { conditions: [condition('Available', 'False', '', '', DOWN_AT)] },
  });
  const earlier = lives.map(([made, retired], index) => {
    const replicaSet = replicaSetOf(web, index + 1, { spec: { replicas: 0 } });
    const write = { manager: 'kube-controller-manager', operation: 'Update', fieldsV1: { 'f:spec': {} } };
    Object.assign(replicaSet.metadata, {
      creationTimestamp: at(DOWN_AT + made),
      managedFields: retired === undefined ? [] : [{ ...write, time: at(DOWN_AT + retired) }],
    });
    return replicaSet;
  });
  const present = replicaSetOf(web, 3);
  return [web, ...earlier, present, pod('a', NOT_FOUND, { owner: present })];
}

const CASES = [
  ['the second came after the pods had gone', [-900, 0], [5, 60], 1],
  ['the second came in the same second', [-900, 0], [0, 60], 1],
  ['the loss was noted a second after the second came', [-900, -1], [-1, 60], 1],
  ['the loss was noted two seconds after', [-900, -2], [-2, 60], 1],
  ['the same, in a dump without managed fields', [-900], [-2], 1],
  ['the first served only for a moment', [-2, 0], [0, 60], 1],
  ['the second served until it was replaced', [-900, -500], [-500, 0], 2],
  ['the second served only for a moment', [-900, -2], [-2, 0], 2],
  ['the second served until it went down by itself', [-900, -500], [-500, 60], 2],
  ['neither has served', [0, 30], [30, 60], 2],
];

test.for(['Recreate', 'RollingUpdate'].flatMap((type) => CASES.map((each) => [type, ...each])))(
  'with no old pod left after a %s, the rollback hint where %s',
  async ([type, , first, second, served]) => {
    const { causes, changes } = await explained(afterRevisions([first, second], type));
    expect([changes[0].fromRevision, causes[0].hint.includes('--to-revision=1')]).toEqual([served, served === 1]);
  },
);

test.for([
  ['kubectl-client-side-apply', 'rollout undo'],
  ['helm', 'describe'],
  ['HashiCorp', 'describe'],
  ['kustomize-controller', 'describe'],
])('for a template that %s has written, the next step is %s', async ([manager, verb]) => {
  const [web, ...below] = rollout([NOT_FOUND], { old: [UP] });
  const managedFields = [{ manager, operation: 'Update', fieldsV1: { 'f:spec': { 'f:template': {} } } }];
  const { causes } = await explained([{ ...web, metadata: { ...web.metadata, managedFields } }, ...below]);
  expect(causes[0].hintParts.verb).toBe(verb);
});
