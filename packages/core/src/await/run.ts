import type { RunEvent } from '../model/report.js';
import type { Engine } from './engine.js';
import type { Source } from './source.js';

/** Feeds the engine until it gives its report, which is the last event. */
export async function* run(engine: Engine, source: Source, afterStep?: () => void): AsyncGenerator<RunEvent, void> {
  try {
    for (let wakeAt = 0; ; ) {
      const advance = engine.advance(await source.next(wakeAt));
      const isOver = advance.events.at(-1)?.kind === 'Report';
      if (isOver) source.close();
      else source.perform(advance.effects);
      afterStep?.();
      yield* advance.events;
      if (isOver) return;
      wakeAt = advance.wakeAt;
    }
  } finally {
    source.close();
  }
}
