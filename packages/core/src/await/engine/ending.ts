import { templateOf } from '../../model/kinds.js';
import type { Outcome } from '../../model/report.js';
import { isGitOpsKind } from '../links/gitops.js';
import { waitsFor } from '../rules/user-rules.js';
import { notFound, nothingMatches } from './not-found.js';
import type { Settings } from './options.js';
import type { TargetPhase } from './policy/tracker.js';
import type { Queries } from './queries.js';
import { isHiddenTarget } from './target.js';
import type { TargetEntry, TargetTable } from './target-table.js';
import type { Ending } from './tick-state.js';

interface Counts extends Readonly<Record<TargetPhase, number>> {
  /** Targets may still be added. */
  readonly isOpen: boolean;
  /** How many passing targets still need a fresh read to confirm them. */
  readonly unconfirmed: number;
  readonly isOnline: boolean;
  /** The deadline has passed, and so has the time allowed for a last read. */
  readonly isOverdue: boolean;
}

const NO_TEMPLATE =
  '--expect-image compares pod templates, and no target has one. Name the workload, or use --ready-when.';

export const NO_SOURCE =
  '--expect-source needs a Flux Kustomization or HelmRelease, or an Argo CD Application, among the targets. Name it, or use --expect-image.';

/**
 * Whether more targets may come. `open`: at any time. `checkpoint`: only after the current ones pass. `sealed`: never.
 */
export type Intake = 'open' | 'checkpoint' | 'sealed';

/**
 * How the run ends, or `undefined` if it continues. At a checkpoint, `ready` means that the next targets may be added.
 */
export function endingOf(
  targetTable: TargetTable,
  queries: Queries,
  settings: Settings,
  { intake, isOnline, isOverdue }: Pick<Counts, 'isOnline' | 'isOverdue'> & { readonly intake: Intake },
): Ending | undefined {
  const { entries, finished } = targetTable;
  const isOpen = intake === 'open' || queries.open.size > 0;
  const workloadQueries = queries.all.filter(({ isForTraffic }) => !isForTraffic);
  if (!isOpen && intake === 'sealed' && entries.size + finished.size === 0 && !waitsFor(settings, 'delete'))
    return error('NotFound', nothingMatches(workloadQueries));
  if (!isOpen && intake === 'sealed' && settings.expectSource && ![...entries.values()].some(hasSource))
    return error('InvalidInput', NO_SOURCE);
  const outcome = outcomeOf({ ...countsOf(targetTable), isOpen, isOnline, isOverdue }, settings);
  const hasNothingToShow =
    outcome === 'ready' &&
    settings.mode === 'once' &&
    entries.size > 0 &&
    [...entries.values()].every(({ target, report }) => isHiddenTarget(target, report));
  if (hasNothingToShow) return error('NotFound', nothingMatches(workloadQueries));
  const expectsImages = intake === 'sealed' && settings.expectImages?.length;
  if (outcome === 'ready' && expectsImages && ![...entries.values()].some(hasTemplate))
    return error('InvalidInput', NO_TEMPLATE);
  if (outcome !== 'error') return outcome && { outcome };
  const absent = [...entries.values()].filter(({ tracker }) => tracker.phase === 'missing');
  return error('NotFound', notFound(absent.map(({ target }) => target.ref)));
}

/** Counts the targets. A deferred target is not waited for, though it can still fail or time out. */
function countsOf({
  counts,
  entries,
  unconfirmed,
  deferred,
}: TargetTable): Omit<Counts, 'isOpen' | 'isOnline' | 'isOverdue'> {
  const deferredKeys = [...deferred];
  return {
    ...counts,
    waiting: counts.waiting - deferredKeys.filter((key) => entries.get(key)?.tracker.phase === 'waiting').length,
    unconfirmed: unconfirmed.size - deferredKeys.filter((key) => unconfirmed.has(key)).length,
  };
}

function error(reason: string, message: string): Ending {
  return { outcome: 'error', error: { reason, message } };
}

function hasTemplate({ tracker: { seen } }: TargetEntry): boolean {
  return seen !== undefined && templateOf(seen.last) !== undefined;
}

function hasSource({ target }: TargetEntry): boolean {
  return isGitOpsKind(target.ref);
}

function outcomeOf(counts: Counts, { mode, keepGoing }: Settings): Outcome | undefined {
  const { unread, missing, waiting, failed, timedOut } = counts;
  if (unread > 0) return undefined;
  if (missing > 0) return 'error';
  if (mode === 'follow') return undefined;
  if (mode === 'once' && !counts.isOpen) {
    if (failed > 0) return 'failed';
    return waiting + timedOut > 0 ? 'pending' : 'ready';
  }

  const isSettled = waiting === 0 && !counts.isOpen;
  if (mode === 'wait' && failed + timedOut > 0 && (isSettled || !keepGoing)) return failed > 0 ? 'failed' : 'timeout';
  if (isSettled && counts.unconfirmed === 0 && counts.isOnline) return 'ready';
  if (waiting > 0 || !counts.isOverdue) return undefined;
  return failed > 0 ? 'failed' : 'timeout';
}
