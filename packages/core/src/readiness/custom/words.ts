/** `ImportInProgress`, `IMPORT_IN_PROGRESS` and `example.com/import-in-progress` are all `import in progress`. */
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
  incompatible inconclusive disconnected offline killed orphaned exception problems?`);

const NEGATED = anyOf(`
  not non no out_of partial(?:ly)? unready unbound unsynced unknown incomplete inactive outdated stale`);
const ALARM = anyOf('red down warning dead bad', 'whole');
const PAUSED = anyOf('paused suspended hibernated halted stopped');
const UNDER_WAY = anyOf(`
  pending in_progress waiting wait awaiting queued scheduled submitted requested new init required needed needs
  terminated deleted yellow orange progress`);
const STEADY = anyOf('running serving listening streaming monitoring watching working passing replicating');
const ARRIVED = anyOf(`
  ready healthy available active succeeded success successful(?:ly)? completed? done finished ok green online bound
  deployed installed provisioned reconciled synced synchronized in_sync up_to_date applied established accepted valid
  compliant created configured enabled connected programmed admitted approved issued published promoted passed stable
  normal operational latest exists updated upgraded registered attached`);
const ARRIVED_ALONE = anyOf('up current live good true', 'whole');

export type WordTone = 'good' | 'busy' | 'trouble' | 'paused';

/** What a phase, state or health word means. The order lets `NotReady` and `DeployFailed` outrank their good halves. */
export function toneOfWord(text: string): WordTone | undefined {
  const words = wordsOf(text).replace(/\b(?:no|without) (?:errors?|failures?|conflicts?|problems?)\b/, 'ok');
  if (FAULT.test(words) || ALARM.test(words)) return 'trouble';
  if (NEGATED.test(words)) return 'busy';
  if (PAUSED.test(words)) return 'paused';
  if (UNDER_WAY.test(words)) return 'busy';
  // `Running` is a state, but `RunningMigrations` is a step.
  if (STEADY.test(words)) return /^\w+ing \w/.test(words) ? 'busy' : 'good';
  if (/\w{2}ing\b/.test(words))
    return /\b(?:completed?|succeeded|successful|done|finished)$/.test(words) ? 'good' : 'busy';
  return ARRIVED.test(words) || ARRIVED_ALONE.test(words) ? 'good' : undefined;
}
