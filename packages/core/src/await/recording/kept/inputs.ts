import type { Input } from '../../engine/source.js';
import { type AllowedFields, KEEP, MESSAGE } from '../allow-list.js';

/** What a recording keeps of each input. The objects that one carries, and log lines, are redacted separately. */
export const INPUT_FIELDS: Readonly<Record<Input['type'], AllowedFields>> = {
  list: { feed: KEEP },
  put: { feed: KEEP },
  remove: { feed: KEEP },
  coverage: { needs: KEEP, coverage: (value) => (typeof value === 'string' ? KEEP : MESSAGE) },
  schema: { 'of declares': KEEP },
  logs: { id: KEEP },
  target: { target: { 'ref source labels mustReach': KEEP, written: { 'change uid resourceVersion': KEEP } } },
  query: { query: KEEP },
  planned: { keys: KEEP },
  sealed: {},
  checkpoint: { postHook: KEEP },
  foreseen: { object: KEEP, cause: { 'reason severity container source path': KEEP, 'message advice': MESSAGE } },
  deleted: { object: KEEP },
  failed: { object: KEEP, cause: { 'reason severity advice hint': KEEP, message: MESSAGE } },
  commandScope: { scope: KEEP },
  commandEnded: { tool: KEEP },
  refreshed: { owners: KEEP },
  connection: { lost: MESSAGE },
  warning: { message: MESSAGE },
  applied: { object: KEEP },
  stop: { outcome: KEEP, error: { 'reason source unknownType': KEEP, message: MESSAGE } },
};
