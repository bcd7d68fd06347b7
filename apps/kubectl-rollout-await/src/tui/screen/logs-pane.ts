import { type ContainerSummary, count, type Inspection, type PodSummary } from '@rollout-await/core/internal';
import { type Line, paragraph } from '../text.js';
import type { Theme } from '../theme.js';
import type { FrameContext } from './frame-context.js';
import type { Navigation } from './navigation.js';
import type { Row } from './outline.js';
import { emptyContent, type Pane, type PaneHeading, type PaneOptions, scrollingPane, withGutter } from './pane.js';
import type { Log, LogLine, LogSource, LogSources } from './use-log.js';

export interface LogChoice extends LogSources {
  /** The pod whose containers the `c` key goes through. */
  readonly leadPod: PodSummary;
  readonly container: ContainerSummary;
  /** How many pods the row has, which may be more than are followed. It is `undefined` for a pod's own row. */
  readonly podCount: number | undefined;
  readonly rowId: string;
  readonly previous: boolean;
}

/** Each pod takes a stream through the API server. */
export const MAX_FOLLOWED_PODS = 20;
const POD_COLOURS = ['cyan', 'green', 'yellow', 'magenta', 'blue'] as const;

/**
 * The logs of the selected pod, or of all pods of the selected workload or revision, the least healthy first. If the
 * row's last pod has gone, the `earlier` choice stays with nothing to follow, so that its lines can still be read.
 */
export function chooseLog(
  row: Row,
  inspection: Inspection,
  navigation: Navigation,
  isLive: boolean,
  earlier: LogChoice | undefined,
): LogChoice | undefined {
  const below = (row.type !== 'object' && row.revision?.pods) || inspection.pods;
  const all = row.type === 'pod' ? [row.pod] : below;
  const pods = all.filter(({ containers }) => containers.length > 0);
  const failing = pods.filter(({ health }) => health === 'failing');
  // A pod that is merely starting does not lead, or each new pod would switch the tab to its init container.
  const leadPod = failing[0] ?? pods.find(({ health }) => health === 'ready') ?? pods[0];
  const rowId = `${row.key} ${row.id}`;
  const previous = navigation.showsPrevious;
  const isSameLog = earlier?.rowId === rowId && earlier.previous === previous;
  if (!leadPod) return isSameLog ? { ...earlier, sources: [], podCount: all.length } : undefined;
  const containerOf = ({ containers, logContainer }: PodSummary): ContainerSummary | undefined =>
    containers[(logContainer + navigation.container) % containers.length];
  const container = containerOf(leadPod);
  if (!container) return undefined;

  // A recording's lines arrive with the diagnosis, a moment after the crash.
  const recordedLines = isLive ? '' : row.watched.report.causes.map(({ logs }) => logs);
  const followed = [...new Set([...failing, ...pods])].slice(0, MAX_FOLLOWED_PODS);
  const sources = followed.map((pod): LogSource => {
    const { name, restarts, isRunning } =
      pod.containers.find((each) => each.name === container.name) ?? containerOf(pod) ?? container;
    return {
      request: { namespace: pod.identity.namespace ?? '', pod: pod.name, container: name, previous },
      runId: [pod.identity.uid, restarts, isRunning, recordedLines].join(),
      shouldStayOpen: isLive && isRunning && !previous,
    };
  });
  const isOnePod = row.type === 'pod' || row.watched.report.kind === 'Pod';
  const id = [rowId, container.name, previous].join(' ');
  return { id, rowId, previous, sources, leadPod, container, podCount: isOnePod ? undefined : all.length };
}

/** The end of the log. Its scroll position counts log lines back from the end, and only visible lines are wrapped. */
export function logsPane(choice: LogChoice | undefined, log: Log, options: PaneOptions): Pane {
  const { width, height, search, showsOnlyMatches, frameContext } = options;
  const { theme } = frameContext;
  const note = (text: string): Pane => scrollingPane(emptyContent(text, width, frameContext), options);
  if (!choice) return note('There is no pod that has started a container, so there is no log.');
  const heading = (scroll: number): PaneHeading => logHeading(choice, log, scroll > 0, frameContext);
  if (log.lines.length === 0) return { ...note(emptyLogText(log, frameContext)), headingAt: heading };

  const matching = search?.filter(log.lines) ?? [];
  const isMatch = new Set(matching);
  const lines = showsOnlyMatches ? matching : log.lines;
  const leadOf = choice.podCount === undefined ? (): Line => [] : podLabels(log, width, theme);
  const wrapped = (line: LogLine): readonly Line[] => paragraph(leadOf(line.pod), line.text, width);
  const room = Math.max(1, height - 1);
  let onFirstPage = 0;
  let rows = 0;
  for (const line of lines) {
    rows += wrapped(line).length;
    if (rows > room && onFirstPage > 0) break;
    onFirstPage++;
  }
  return {
    needs: [],
    headingAt: heading,
    maxScroll: lines.length - onFirstPage,
    matches: lines.flatMap((line, index) => (isMatch.has(line) ? lines.length - Math.max(index + 1, onFirstPage) : [])),
    linesAt(scroll) {
      const end = lines.length - scroll;
      const visible = lines
        .slice(Math.max(0, end - room), end)
        .flatMap((each) => wrapped(each).map((line) => ({ line, isMatch: isMatch.has(each) })));
      return withGutter(visible.slice(-room), search, theme);
    },
  };
}

/** Labels a line with its pod's name. If that would take over a third of the width, only the name's end is shown. */
function podLabels({ lines }: Log, width: number, { colours, glyphs }: Theme): (pod: string) => Line {
  const longest = Math.max(...new Set(lines.map(({ pod }) => pod.length)));
  const labelWidth = longest <= width / 3 ? longest : Math.min(12, Math.max(2, Math.floor(width / 3)));
  return (pod) => {
    const label = pod.length > labelWidth ? glyphs.ellipsis + pod.slice(1 - labelWidth) : pod;
    const checksum = Buffer.from(pod).reduce((sum, byte) => sum + byte, 0);
    return [[`${label.padEnd(labelWidth)} `, colours[POD_COLOURS[checksum % POD_COLOURS.length] ?? 'cyan']]];
  };
}

function emptyLogText({ isOpening, errors }: Log, { isReplay }: FrameContext): string {
  if (isReplay) return 'A recording holds only the last lines of a crash.';
  const [error] = errors.values();
  return error ?? (isOpening ? '' : 'The log is empty.');
}

function logHeading(choice: LogChoice, log: Log, isHeld: boolean, { theme, isReplay }: FrameContext): PaneHeading {
  const { colours, marks } = theme;
  const { leadPod, container, sources, podCount } = choice;
  const { containers } = leadPod;
  const readable = sources.filter(({ request }) => !log.errors.has(request.pod));
  const position = containers.length > 1 ? ` (${containers.indexOf(container) + 1}/${containers.length})` : '';
  const share = readable.length === podCount ? '' : `${readable.length} of `;
  const pods = podCount === undefined ? leadPod.name : share + count(podCount, 'pod');

  function stateText(): string {
    if (isReplay) return 'recorded';
    if (choice.previous) return 'previous run';
    if (isHeld) return 'held';
    if (readable.length === 0) return 'not following';
    return readable.some(({ shouldStayOpen }) => shouldStayOpen) ? 'following' : 'not running';
  }
  return {
    left: [
      [container.name, colours.bold],
      [`${position} ${marks.dot} ${pods}`, colours.dim],
    ],
    right: [[stateText(), colours.cyan]],
  };
}
