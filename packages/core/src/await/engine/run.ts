import type { RunEvent } from '../../model/report.js';
import { hasExpression } from '../rules/annotations.js';
import { loadCel } from '../rules/cel.js';
import { prepareRules } from '../rules/prepare.js';
import type { Engine } from './engine.js';
import type { Input, TickSource } from './source.js';

/**
 * Feeds ticks to the engine and yields its events, ending with the report. `afterStep` is awaited before each tick's
 * events.
 */
export async function* runEngine(
  engine: Engine,
  source: TickSource,
  afterStep?: (events: readonly RunEvent[]) => unknown,
): AsyncGenerator<RunEvent, void> {
  try {
    await prepareRules(engine.settings);
    for (let wakeAt = 0; ; ) {
      const tick = await source.next(wakeAt);
      if (tick.inputs.some(hasCelExpression)) await loadCel();
      const advance = engine.advance(tick);
      const isOver = advance.events.at(-1)?.kind === 'Report';
      if (isOver) source.close();
      else source.perform(advance.effects);
      await afterStep?.(advance.events);
      yield* advance.events;
      if (isOver) return;
      wakeAt = advance.wakeAt;
    }
  } finally {
    source.close();
  }
}

function hasCelExpression(input: Input): boolean {
  if (input.type === 'list') return input.objects.some(hasExpression);
  return (input.type === 'put' || input.type === 'remove') && hasExpression(input.object);
}
