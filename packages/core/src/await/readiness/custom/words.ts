/**
 * Splits a name into lower-case words. `ImportInProgress`, `IMPORT_IN_PROGRESS` and `example.com/import-in-progress`
 * all give `import in progress`.
 */
export function wordsOf(name: string): string {
  return name
    .slice(0, 200)
    .replace(/^[\w.-]+\.[a-z]+\//, '')
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .replace(/([A-Z])([A-Z][a-z])/g, '$1 $2')
    .replace(/[^A-Za-z\d]+/g, ' ')
    .trim()
    .toLowerCase();
}

/** Matches any of the space-separated patterns as whole words. `_` stands for a space, or none. */
export function anyOf(patterns: string, place: 'anywhere' | 'last' | 'whole' = 'anywhere'): RegExp {
  const choice = patterns.trim().split(/\s+/).join('|').replaceAll('_', ' ?');
  return new RegExp(`${place === 'whole' ? '^' : '\\b'}(?:${choice})${place === 'anywhere' ? '\\b' : '$'}`);
}

export const FAULT = anyOf(`
  fail(?:s|ed|ing|ures?)? err(?:ors?|ored)? degraded un_healthy invalid rejected denied refused forbidden unauthorized
  unavailable unreachable unschedulable unrecoverable unsupported unsuccessful unresolved unable cannot stalled stuck
  broken fatal faulted critical crash(?:ed|ing)? back_off timed_out timeout exceeded expired aborted cancell?ed lost
  missing not_found conflict(?:s|ed|ing)? non_compliant violations? misconfigured mismatch blocked insufficient
  incompatible inconclusive disconnected offline killed orphaned exception problems?
  evicted preempted interrupted incorrect inconsistent corrupt(?:ed)? exhausted revoked abandoned rolled_back`);

const NEGATED = anyOf(`
  not non no out_of partial(?:ly)? unready unbound unsynced unknown incomplete inactive outdated stale`);
const ALARM = anyOf('red down warning dead bad health_warn', 'whole');
const PAUSED = anyOf('paused suspended hibernated halted stopped');
const PENDING = anyOf(`
  pending in_progress waiting wait awaiting queued scheduled submitted requested new init required needed needs
  terminated deleted yellow orange progress requires retry bootstrap ready_to_start (?:upgrade|update)_available`);
const STEADY = anyOf('running serving listening streaming monitoring watching working passing replicating');
const READY_WORD = anyOf(`
  ready healthy available active succeeded success successful(?:ly)? completed? done finished ok green online bound
  deployed installed provisioned reconciled synced synchronized in_sync up_to_date applied established accepted valid
  compliant created configured enabled connected programmed admitted approved issued published promoted passed stable
  normal operational latest exists updated upgraded registered attached`);
const READY_IF_ALONE = anyOf('up current live good true', 'whole');

/**
 * Words for work that will end. Other words that end in -ing may be a steady state, like `Watching` and `Archiving`.
 */
export const WORK = `
  progressing reconciling in_progress ongoing pending processing updating upgrading creating provisioning
  initiali[sz]ing installing deploying (?:re)?starting deleting terminating scaling rolling issuing migrating restoring
  resizing unpacking waiting draining disrupting building resuming suspending replacing decommissioning rebalancing
  remediating recovering connecting switching applying configuring bootstrapping inspecting preparing modifying`;
const WORKING = anyOf(WORK);
const WORK_IS_OVER = anyOf('completed? succeeded success(?:ful)? done finished active enabled disabled', 'last');

export function isInProgress(words: string): boolean {
  return WORKING.test(words) && !WORK_IS_OVER.test(words) && !/^not? /.test(words);
}

/** Side tasks, which can fail or wait while the object itself works. */
export const SIDE_TASK = anyOf(`
  backups? snapshots? archiv\\w+ tests? metrics? monitoring (?:service|pod)_monitor telemetry maintenance`);

/** Replaces a negated error, as in `NoErrors` and `NotDegraded`, with `ok`. */
export function withoutNegatedErrors(words: string): string {
  return words.replace(
    /\b(?:no|not|without) (?:\w+ )?(?:errors?|failures?|conflicts?|problems?|violations?|failed|degraded|exceeded)\b/,
    'ok',
  );
}

type WordHealth = 'ready' | 'progressing' | 'error' | 'paused';

/**
 * Interprets a phase, state or health value. The order makes `NotReady` and `DeployFailed` match before their positive
 * halves.
 */
export function healthOfWord(text: string): WordHealth | undefined {
  const words = withoutNegatedErrors(wordsOf(text));
  // A monitor that has no data is not itself unhealthy.
  if (words === 'no data') return undefined;
  if (FAULT.test(words) || ALARM.test(words)) return 'error';
  if (NEGATED.test(words)) return 'progressing';
  if (PAUSED.test(words)) return 'paused';
  if (PENDING.test(words)) return 'progressing';
  // `Running` is a state, but `RunningMigrations` is a step.
  if (STEADY.test(words)) return /^\w+ing \w/.test(words) ? 'progressing' : 'ready';
  if (/\w{2}ing\b/.test(words))
    return /\b(?:completed?|succeeded|successful|done|finished)$/.test(words) ? 'ready' : 'progressing';
  return READY_WORD.test(words) || READY_IF_ALONE.test(words) ? 'ready' : undefined;
}
