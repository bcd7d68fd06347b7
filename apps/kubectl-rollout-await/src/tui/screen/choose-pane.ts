import type { Inspection, Observation } from '@rollout-await/core/internal';
import type { Size } from '../lines.js';
import type { Line } from '../text.js';
import { changesContent } from './changes-pane.js';
import { eventsContent } from './events-pane.js';
import type { FrameContext } from './frame-context.js';
import type { Navigation } from './navigation.js';
import type { Row } from './outline.js';
import { type Pane, type PaneContent, scrolling } from './pane.js';
import { whyContent } from './why-pane.js';
import { yamlContent } from './yaml-pane.js';

export interface SelectedRow {
  readonly row: Row;
  readonly inspection: Inspection;
  readonly observation: Observation;
}

const MIN_PREVIEW = 6;

/** Any tab but the log, which has a life of its own. */
export function paneFor(
  tab: Exclude<Navigation['tab'], 'Logs'>,
  selectedRow: SelectedRow,
  size: Size,
  frameContext: FrameContext,
): Pane {
  const { row, inspection, observation } = selectedRow;
  const { width, height } = size;
  const events = (): PaneContent => eventsContent(row, inspection, observation, width, frameContext);
  const changes = (): PaneContent => changesContent(row, inspection, observation, width, frameContext);
  if (tab === 'YAML') return scrolling(yamlContent(row, observation, width, frameContext), height);
  if (tab !== 'Why') return scrolling(tab === 'Events' ? events() : changes(), height);

  // On a tall screen, the room that the diagnosis leaves goes to the start of the other tabs.
  let why = whyContent(row, inspection, width, frameContext);
  for (const [title, content, share] of [
    ['Changes', changes, 0.5],
    ['Events', events, 1],
  ] as const) {
    const room = Math.floor((height - why.lines.length) * share);
    if (room < MIN_PREVIEW) continue;
    const { lines, needs, isEmpty } = content();
    why = {
      lines: [...why.lines, ...(isEmpty ? [] : tabPreview(title, lines, { width, height: room }, frameContext))],
      needs,
    };
  }
  return scrolling(why, height);
}

function tabPreview(
  title: string,
  lines: readonly Line[],
  { width, height }: Size,
  { theme }: FrameContext,
): readonly Line[] {
  const { colours, glyphs } = theme;
  const rule = glyphs.rule.repeat(Math.max(0, width - title.length - 1));
  const all: readonly Line[] = [[], [[`${title} `], [rule, colours.dim]], ...lines];
  return all.length > height ? [...all.slice(0, height - 1), [[glyphs.ellipsis, colours.dim]]] : all;
}
