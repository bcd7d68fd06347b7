import { anyOf, FAULT, WORK, wordsOf } from './words.js';

/** What a condition type means, guessed from its name. */
type Role =
  /** Summarises the whole object, like `Ready`. */
  | 'summary'
  /**
   * Must be true whatever the summary says, like `Accepted`. An object can keep serving its old spec and reject the new
   * one.
   */
  | 'required'
  /** Describes one component or step. */
  | 'part'
  /** An early step, like `Scheduled`, which does not by itself show that the object is ready. */
  | 'milestone'
  | 'fault'
  | 'activity'
  | 'pause'
  | 'stall'
  /** Advice or a capability, like `Upgradeable`, which says nothing about readiness. */
  | 'informational'
  | 'unknown';

/** The condition types that can be the summary, in order of preference. */
export const SUMMARIES: readonly string[] = ['ready', 'available', 'healthy', 'succeeded', 'complete', 'completed'];

// The first match wins.
const ROLES: readonly (readonly [RegExp, Role])[] = [
  [anyOf('stalled', 'whole'), 'stall'],
  [anyOf('ready', 'whole'), 'summary'],
  [anyOf('warnings? deprecated deprecation upgrade?able migratable allowed notification on_failure'), 'informational'],
  [
    anyOf('(?:update|upgrade|version)s?_available scaling_limited managed (?:available|ready)_for_\\w+ing', 'last'),
    'informational',
  ],
  [/^no .*(?:errors?|failures?|conflicts?|problems?)$/, 'part'],
  [
    /^(?!fail|.*\bnot\b).* (?:free|removed|cleared)$|^(?:timeout|error|conflict).* (?:configured|resolved)$/,
    'informational',
  ],
  [FAULT, 'fault'],
  [
    anyOf(`
      not_(?:ready|available|healthy|synced|reconciled|enough|resolved|accepted|valid|applied|deployed|installed|running)
      no_matching unready out_of_sync terminal partially_ready`),
    'fault',
  ],
  [/^(?:(?:reconcil|orchestrat)\w+ )?(?:paused|suspended|stopped|hibernat(?:ed|ing|ion))$/, 'pause'],
  [anyOf('not'), 'informational'],
  [
    anyOf(
      `available healthy succeeded (?:resource_|remote_)?synced reconciled reconcile_(?:success|succeeded)
      accepted programmed resolved_refs valid installed compliant last_async_operation`,
      'whole',
    ),
    'required',
  ],
  [anyOf('up_to_date', 'last'), 'required'],
  [anyOf(`${WORK} scaling_(?:up|down) rolling_(?:out|update) (?:restart|reboot)_required`, 'last'), 'activity'],
  [/^(?:wait(?:ing)? for|(?:requires|needs) (?:update|restart)$)/, 'activity'],
  [anyOf('launched scheduled submitted started initialized'), 'milestone'],
  [
    anyOf(
      `ready available healthy succeeded success(?:ful)? completed? finished done synced synchroni[sz]ed in_sync reconciled
      established deployed installed applied provisioned configured created accepted approved valid(?:ated)? verified
      resolved bound attached connected reachable registered released promoted published issued compliant running
      admitted provided online bootstrapped updated`,
      'last',
    ),
    'part',
  ],
  // The verb comes first, as in `ReplacingNodes`.
  [/^(?:replac|resiz|roll|upgrad|updat|creat|delet|install|deploy|apply|migrat)ing (?!.*(?:ive|ble|ed)$)/, 'activity'],
];

export function roleOf(type: string): Role {
  const words = wordsOf(type);
  return ROLES.find(([pattern]) => pattern.test(words))?.[1] ?? 'unknown';
}
