import { isMap, valueAt } from '../../../../model/json.js';
import { observedOf } from '../generations.js';
import { fieldReading, messageOf, type Reading } from '../reading.js';
import { type CustomResource, mapsOf } from '../resource.js';
import { byField, type StatusRule, whenCondition } from '../rule.js';

function reconciliationDisabled({ metadata }: CustomResource): Reading | undefined {
  const isDisabled = valueAt(metadata, 'annotations', 'cnpg.io/reconciliationLoop') === 'disabled';
  return isDisabled ? { health: 'paused', text: 'its reconciliation loop is disabled' } : undefined;
}

/** Checks managed roles and tablespaces. The cluster's phase is healthy even if they cannot be created. */
function managedObjects({ status }: CustomResource): Reading | undefined {
  const refused = valueAt(status, 'managedRolesStatus', 'cannotReconcile');
  const [role] = isMap(refused) ? Object.entries(refused) : [];
  if (role) return { health: 'error', text: `role ${role[0]}: ${messageOf(role[1])}` };
  const tablespace = mapsOf(status.tablespacesStatus).find(({ state }) => state === 'pending');
  return tablespace && fieldReading(tablespace.error ? 'error' : 'progressing', 'a tablespace', 'pending', tablespace);
}

export const POSTGRES_CLUSTER: StatusRule = {
  checks: [
    whenCondition('cnpg.io/hibernation', 'True', 'paused'),
    whenCondition('cnpg.io/hibernation', 'False', 'progressing'),
    reconciliationDisabled,
    // The phases are whole sentences, and the Ready condition lags behind them.
    byField('phase', { 'Cluster in healthy state': undefined, 'Waiting for user action': 'paused', '*': 'notReady' }),
    managedObjects,
  ],
  ignores: ['LastBackupSucceeded', 'SyncReplicationTopologySatisfied'],
};

/**
 * `applied` is false after a failure. While the object waits for something, `applied` is absent and there is a message.
 */
function applied({ status }: CustomResource): Reading | undefined {
  if (status.applied === true) return { health: 'ready', text: 'applied is true' };
  const hasFailure = status.applied === false || messageOf(status.message);
  return hasFailure
    ? fieldReading('error', 'applied', status.applied === false ? 'false' : 'not set', status)
    : undefined;
}

export const POSTGRES_OBJECT: StatusRule = {
  observed: ({ status }) => {
    const observed = observedOf(status);
    return observed && { ...observed, movesOnSuccess: true };
  },
  checks: [applied],
};
