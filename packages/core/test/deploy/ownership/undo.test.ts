import { expect, test } from 'vitest';
import { toServerSide } from '../../../src/deploy/ownership/to-server.js';
import { entry, owners, thing, US } from './support.js';

const [APP, SIDE] = ['app', 'side'].map((name) => `spec.template.spec.containers.[${name}]`);
const RESTART = ['spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'];
const ours = entry('us/Apply', APP);
const keptBy = (who, ...others) =>
  owners(toServerSide(thing({ apiVersion: 'apps/v1', kind: 'Deployment' }, [ours, ...others]), US, {}))[who];

test.for([
  ['kubectl', true],
  ['kubectl.exe', true],
  ['kubectl-1.34', true],
  ['kubectl-set', false],
  ['kubectl-edit', false],
  ['k9s', false],
])('an image that %s wrote is taken for an undo: %s', ([manager, isAdopted]) => {
  expect(keptBy(manager, entry(`${manager}/Update`, `${APP}.image`)) === undefined).toBe(isAdopted);
});

test.for([
  ['a restart', RESTART],
  ['a field outside the template', 'spec.replicas'],
  ['a field of a container that was added by hand', `${SIDE}.image`],
])('%s is not adopted with an undo', ([, path]) => {
  expect(
    keptBy('kubectl', entry('kubectl-patch/Update', SIDE), entry('kubectl/Update', `${APP}.image`, path)),
  ).toHaveLength(1);
});
