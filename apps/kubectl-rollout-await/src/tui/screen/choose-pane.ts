import type { Inspection, Observation } from '@rollout-await/core/internal';
import type { Size } from '../lines.js';
import type { Line } from '../text.js';
import { changesContent } from './changes-pane.js';
import { eventsContent } from './events-pane.js';
import type { FrameContext } from './frame-context.js';
import type { Navigation } from './navigation.js';
import type { Row } from './outline.js';
import {
  emptyContent,
  emptyText,
  indented,
  type Pane,
  type PaneContent,
  type PaneOptions,
  scrollingPane,
  unsearchable,
} from './pane.js';
import { whyLines } from './why-pane.js';

interface SelectedRow {
  readonly row: Row;
  readonly inspection: Inspection;
  readonly observation: Observation;
}

const MIN_PREVIEW_HEIGHT = 6;

/** The pane of any tab except Logs, whose lines come from a stream and not from the read model. */
export function paneFor(
  tab: Exclude<Navigation['tab'], 'Logs'>,
  { row, inspection, observation }: SelectedRow,
  options: PaneOptions,
): Pane {
  const { width, height, frameContext } = options;
  const events = (): PaneContent => eventsContent(row, inspection, observation, width, frameContext);
  const changes = (): PaneContent => changesContent(row, inspection, observation, width, frameContext);
  if (tab === 'YAML') return scrollingPane(yamlContent(row, observation, width, frameContext), options);
  if (tab !== 'Why') return scrollingPane(tab === 'Events' ? events() : changes(), options);

  // On a tall screen, the room below the diagnosis shows the start of the other tabs.
  const lines = [...whyLines(row, inspection, width, frameContext)];
  let needs: PaneContent['needs'];
  for (const [title, contentOf, share] of [
    ['Changes', changes, 0.5],
    ['Events', events, 1],
  ] as const) {
    const room = Math.floor((height - lines.length) * share);
    if (room < MIN_PREVIEW_HEIGHT) continue;
    const content = contentOf();
    if (!content.isEmpty) lines.push(...tabPreview(title, content, { width, height: room }, frameContext));
    needs = content.needs;
  }
  return scrollingPane({ entries: unsearchable(lines), needs }, options);
}

function tabPreview(
  title: string,
  { entries }: PaneContent,
  { width, height }: Size,
  { theme }: FrameContext,
): readonly Line[] {
  const { colours, glyphs } = theme;
  const rule = glyphs.rule.repeat(Math.max(0, width - title.length - 1));
  const all: readonly Line[] = [[], [[`${title} `], [rule, colours.dim]], ...entries.flatMap(({ lines }) => lines)];
  return all.length > height ? [...all.slice(0, height - 1), [[glyphs.ellipsis, colours.dim]]] : all;
}

/** The YAML of the selected pod or ReplicaSet, or else of the workload. */
function yamlContent(row: Row, { model }: Observation, width: number, frameContext: FrameContext): PaneContent {
  const pod = row.type === 'pod' && { ...row.pod.identity, apiVersion: 'v1' };
  const replicaSet = row.type === 'revision' &&
    row.revision.identity && { ...row.revision.identity, apiVersion: 'apps/v1' };
  const yaml = model.yamlOf(pod || replicaSet || row.watched.report);
  if (yaml.lines.length === 0)
    return emptyContent(emptyText(yaml, 'The object no longer exists.', frameContext), width, frameContext, yaml.needs);
  return { entries: yaml.lines.map((text) => ({ text, lines: indented(text, width) })), needs: yaml.needs };
}
