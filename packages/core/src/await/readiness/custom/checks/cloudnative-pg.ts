import { isMap, valueAt } from '../../../../model/json.js';
import { observedOf } from '../generations.js';
import { type CustomResource, mapsOf } from '../resource.js';
import { field, type Rule, when } from '../rule.js';
import { fieldSign, proseOf, type Sign } from '../sign.js';

function reconciliationDisabled({ metadata }: CustomResource): Sign | undefined {
  const isDisabled = valueAt(metadata, 'annotations', 'cnpg.io/reconciliationLoop') === 'disabled';
  return isDisabled ? { tone: 'paused', text: 'its reconciliation loop is disabled' } : undefined;
}

/** The cluster is called healthy even when the roles or tablespaces in its spec cannot be made. */
function managedObjects({ status }: CustomResource): Sign | undefined {
  const refused = valueAt(status, 'managedRolesStatus', 'cannotReconcile');
  const [role] = isMap(refused) ? Object.entries(refused) : [];
  if (role) return { tone: 'trouble', text: `role ${role[0]}: ${proseOf(role[1])}` };
  const tablespace = mapsOf(status.tablespacesStatus).find(({ state }) => state === 'pending');
  return tablespace && fieldSign(tablespace.error ? 'trouble' : 'busy', 'a tablespace', 'pending', tablespace);
}

export const POSTGRES_CLUSTER: Rule = {
  checks: [
    when('cnpg.io/hibernation', 'True', 'paused'),
    when('cnpg.io/hibernation', 'False', 'busy'),
    reconciliationDisabled,
    // Its phases are sentences, and Ready lags behind them.
    field('phase', { 'Cluster in healthy state': undefined, 'Waiting for user action': 'paused', '*': 'unmet' }),
    managedObjects,
  ],
  ignores: ['LastBackupSucceeded', 'SyncReplicationTopologySatisfied'],
};

/** `applied` is false after a failure, and absent beside a message while the object has to wait. */
function applied({ status }: CustomResource): Sign | undefined {
  if (status.applied === true) return { tone: 'good', text: 'applied is true' };
  const isTold = status.applied === false || proseOf(status.message);
  return isTold ? fieldSign('trouble', 'applied', status.applied === false ? 'false' : 'not set', status) : undefined;
}

export const POSTGRES_OBJECT: Rule = {
  observed: ({ status }) => {
    const observed = observedOf(status);
    return observed && { ...observed, movesOnSuccess: true };
  },
  checks: [applied],
};
