import { templateOf } from '../../model/kinds.js';
import type { Outcome } from '../../model/report.js';
import { isGitOpsKind } from '../links/gitops.js';
import { waitsFor } from '../rules/user-rules.js';
import { isQuiet } from './bystanders.js';
import { notFound, nothingMatches } from './not-found.js';
import type { Settings } from './options.js';
import type { Standing } from './policy/tracker.js';
import type { Queries } from './queries.js';
import type { Entry, Roster } from './roster.js';
import type { Ending } from './turn.js';

interface Tally extends Readonly<Record<Standing, number>> {
  /** Targets may still be added. */
  readonly isOpen: boolean;
  /** Passing targets that await a fresh read. */
  readonly unproven: number;
  readonly isOnline: boolean;
  /** The deadline and the time for a last read have both passed. */
  readonly isOverdue: boolean;
}

const NO_TEMPLATE =
  '--expect-image compares pod templates, and no target has one. Name the workload, or use --ready-when.';

export const NO_SOURCE =
  '--expect-source needs a Flux Kustomization or HelmRelease, or an Argo CD Application, among the targets. Name it, or use --expect-image.';

/** `checkpoint`: more targets will come, but only once these pass. */
export type Intake = 'open' | 'checkpoint' | 'sealed';

/** How the run ends, if it ends now. At a checkpoint, `ready` means that it goes on. */
export function endingOf(
  roster: Roster,
  queries: Queries,
  settings: Settings,
  { intake, isOnline, isOverdue }: Pick<Tally, 'isOnline' | 'isOverdue'> & { readonly intake: Intake },
): Ending | undefined {
  const { entries, finished } = roster;
  const isOpen = intake === 'open' || queries.open.size > 0;
  const workloadQueries = queries.all.filter(({ isForTraffic }) => !isForTraffic);
  if (!isOpen && intake === 'sealed' && entries.size + finished.size === 0 && !waitsFor(settings, 'delete'))
    return error('NotFound', nothingMatches(workloadQueries));
  if (!isOpen && intake === 'sealed' && settings.expectSource && ![...entries.values()].some(hasSource))
    return error('InvalidInput', NO_SOURCE);
  const outcome = outcomeOf({ ...countsOf(roster), isOpen, isOnline, isOverdue }, settings);
  const hasNothingToShow =
    outcome === 'ready' &&
    settings.mode === 'once' &&
    entries.size > 0 &&
    [...entries.values()].every(({ target, report }) => isQuiet(target, report));
  if (hasNothingToShow) return error('NotFound', nothingMatches(workloadQueries));
  const expectsImages = intake === 'sealed' && settings.expectImages?.length;
  if (outcome === 'ready' && expectsImages && ![...entries.values()].some(hasTemplate))
    return error('InvalidInput', NO_TEMPLATE);
  if (outcome !== 'error') return outcome && { outcome };
  const absent = [...entries.values()].filter(({ tracker }) => tracker.standing === 'missing');
  return error('NotFound', notFound(absent.map(({ target }) => target.ref)));
}

/** A target that is set aside holds nothing up, though it can still fail or time out. */
function countsOf({ counts, entries, unproven, setAside }: Roster): Omit<Tally, 'isOpen' | 'isOnline' | 'isOverdue'> {
  const aside = [...setAside];
  return {
    ...counts,
    waiting: counts.waiting - aside.filter((key) => entries.get(key)?.tracker.standing === 'waiting').length,
    unproven: unproven.size - aside.filter((key) => unproven.has(key)).length,
  };
}

function error(reason: string, message: string): Ending {
  return { outcome: 'error', error: { reason, message } };
}

function hasTemplate({ tracker: { seen } }: Entry): boolean {
  return seen !== undefined && templateOf(seen.last) !== undefined;
}

function hasSource({ target }: Entry): boolean {
  return isGitOpsKind(target.ref);
}

function outcomeOf(tally: Tally, { mode, keepGoing }: Settings): Outcome | undefined {
  const { unread, missing, waiting, failed, timedOut } = tally;
  if (unread > 0) return undefined;
  if (missing > 0) return 'error';
  if (mode === 'follow') return undefined;
  if (mode === 'once' && !tally.isOpen) return failed > 0 ? 'failed' : waiting + timedOut > 0 ? 'pending' : 'ready';

  const isSettled = waiting === 0 && !tally.isOpen;
  if (mode === 'wait' && failed + timedOut > 0 && (isSettled || !keepGoing)) return failed > 0 ? 'failed' : 'timeout';
  if (isSettled && tally.unproven === 0 && tally.isOnline) return 'ready';
  if (waiting > 0 || !tally.isOverdue) return undefined;
  return failed > 0 ? 'failed' : 'timeout';
}
