import { labelOf, type PodSummary, type Revision, titleOf, type Watched } from '@rollout-await/core/internal';
import { stateWordOf } from '../../output/object-text.js';
import type { RunState } from './run-state.js';

/** Names a row, so that the cursor stays with it as the order changes. The `id` of an object's own row is empty. */
export interface RowId {
  readonly key: string;
  readonly id: string;
}

export type Row = RowId & {
  readonly watched: Watched;
  /** For each level of depth, whether the branch is the last of its parent's. */
  readonly branches: readonly boolean[];
} & (
    | { readonly type: 'object'; readonly fold: 'open' | 'closed' | 'none' }
    | { readonly type: 'revision'; readonly revision: Revision; readonly isClosed: boolean }
    | { readonly type: 'pod'; readonly pod: PodSummary; readonly revision: Revision | undefined }
    | { readonly type: 'more'; readonly hidden: number; readonly revision: Revision | undefined }
  );

export interface OutlineSettings {
  readonly filter: string;
  /** What the user has folded or unfolded. By default an unhealthy object is open, and shows its worst pods. */
  readonly folds: ReadonlyMap<string, 'open' | 'closed'>;
  readonly cursor: RowId | undefined;
}

const FEW_OBJECTS = 3;
const FEW_PODS = 3;

/** The tree as rows. They are built outward from the cursor, so the size of the cluster does not matter. */
export class Outline {
  readonly matches: readonly Watched[];
  /** The row under the cursor. If that row has gone, it is its object's row, or else the first row. */
  readonly selected: Row | undefined;
  /** The selected object's index in `matches`. */
  readonly index: number;
  readonly #run: RunState;
  readonly #settings: OutlineSettings;
  /** How many of the first objects there is room to unfold by default. */
  #unfolded = Number.POSITIVE_INFINITY;

  constructor(run: RunState, settings: OutlineSettings, maxRows: number) {
    this.#run = run;
    this.#settings = settings;
    const words = settings.filter.toLowerCase().split(' ').filter(Boolean);
    this.matches = words.length > 0 ? run.watched.filter((each) => isMatch(each, words)) : run.watched;
    this.#unfolded = this.#unfoldable(maxRows);
    this.index = Math.max(
      0,
      this.matches.findIndex(({ key }) => key === settings.cursor?.key),
    );
    const rows = this.rowsAt(this.index);
    this.selected = rows.find(({ key, id }) => key === settings.cursor?.key && id === settings.cursor.id) ?? rows[0];
  }

  /** No object is unfolded by default if that would push a broken one off the screen. */
  #unfoldable(maxRows: number): number {
    const broken = countBroken(this.matches);
    let spare = maxRows - broken;
    for (let index = 0; index < broken; index++) {
      if (spare >= 0 && index < broken - 1) spare -= this.rowsAt(index).length - 1;
      if (spare < 0) return index;
    }
    return Number.POSITIVE_INFINITY;
  }

  /** Up to so many rows after the selected one, or before it, the nearest first. */
  beside(direction: 1 | -1, limit: number): readonly Row[] {
    const facing = (index: number): readonly Row[] =>
      direction > 0 ? this.rowsAt(index) : this.rowsAt(index).toReversed();
    const own = facing(this.index);
    const rows = own.slice(own.findIndex(({ id }) => id === this.selected?.id) + 1);
    for (let position = this.index + direction; rows.length < limit && this.matches[position]; position += direction)
      rows.push(...facing(position));
    return rows.slice(0, Math.max(0, limit));
  }

  /** A screenful, with the selected row as near to `line` as leaves no gap. */
  window(line: number, height: number): readonly Row[] {
    if (!this.selected) return [];
    const after = this.beside(1, height - 1);
    const before = this.beside(-1, Math.min(height - 1, Math.max(line, height - 1 - after.length)));
    return [...before.toReversed(), this.selected, ...after].slice(0, height);
  }

  rowsAt(index: number): readonly Row[] {
    const watched = this.matches[index];
    if (!watched) return [];
    const { key, report } = watched;
    const { folds, cursor } = this.#settings;
    const own = { key, id: '', watched, branches: [], type: 'object' } as const;
    const cursorId = cursor?.key === key ? cursor.id : '';
    const isWorthOpening = report.state !== 'ready' || this.matches.length <= FEW_OBJECTS;
    const opensByDefault = cursorId !== '' || (isWorthOpening && index < this.#unfolded);
    const fold = folds.get(key) ?? (opensByDefault ? 'open' : 'closed');
    if (report.kind === 'Pod') return [{ ...own, fold: 'none' }];
    if (fold === 'closed') return [{ ...own, fold: report.replicas || report.kind === 'Job' ? fold : 'none' }];

    const podRows = (pods: readonly PodSummary[], above: readonly boolean[], revision?: Revision): readonly Row[] => {
      const showsAll = folds.has(key) || pods.length <= FEW_PODS + 1;
      const shown = showsAll
        ? pods
        : pods.filter(({ name }, position) => position < FEW_PODS || `pod ${name}` === cursorId);
      const hidden = pods.length - shown.length;
      const rows = shown.map((pod, position): Row => {
        const branches = [...above, hidden === 0 && position === shown.length - 1];
        return { key, id: `pod ${pod.name}`, watched, branches, type: 'pod', pod, revision };
      });
      const id = `more ${revision?.id}`;
      return hidden > 0
        ? [...rows, { key, id, watched, branches: [...above, true], type: 'more', hidden, revision }]
        : rows;
    };
    const { revisions, pods } = this.#run.inspect(key);
    const inUse = revisions.filter((revision) => revision.isNew || revision.pods.length > 0);
    const children = inUse.flatMap((revision, position): readonly Row[] => {
      const branches = [position === inUse.length - 1];
      // Healthy old pods are folded, or they would push the next broken workload off the screen.
      const isServingOld =
        !revision.isNew && revision.pods.every(({ name, health }) => health === 'ready' && `pod ${name}` !== cursorId);
      const isClosed = isServingOld && !folds.has(key) && this.matches.length > FEW_OBJECTS;
      const row: Row = { key, id: `revision ${revision.id}`, watched, branches, type: 'revision', revision, isClosed };
      return [row, ...(isClosed ? [] : podRows(revision.pods, branches, revision))];
    });
    const below = revisions.length > 0 ? children : podRows(pods, []);
    return [{ ...own, fold: below.length > 0 ? 'open' : 'none' }, ...below];
  }
}

export function countBroken(watched: readonly Watched[]): number {
  return watched.filter(({ report }) => report.state !== 'ready').length;
}

function isMatch({ report }: Watched, words: readonly string[]): boolean {
  const causes = report.causes.map(({ reason }) => `${reason} ${titleOf(reason)}`);
  const text = [report.namespace, labelOf(report), report.state, stateWordOf(report), ...causes]
    .join(' ')
    .toLowerCase();
  return words.every((word) => text.includes(word));
}
