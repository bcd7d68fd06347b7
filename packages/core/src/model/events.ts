import { type KubeEvent, lastSeen } from './kinds.js';
import { lastWrittenAt } from './managed-fields.js';

/** The first event whose reason and message match, and which is about this container if one is named. Pass the newest first. */
export function latestEvent(
  events: readonly KubeEvent[],
  reason: RegExp,
  message = /^/,
  container?: string,
): KubeEvent | undefined {
  return events.find(
    (event) =>
      reason.test(event.reason ?? '') &&
      message.test(event.message ?? '') &&
      (!container || event.involvedObject.fieldPath?.endsWith(`{${container}}`)),
  );
}

/** When the server stored a probe's last failure. A busy kubelet sends its events late, and its clock may be behind. */
export function reportedAt(failure: KubeEvent): number {
  return Math.max(lastSeen(failure), lastWrittenAt(failure));
}
