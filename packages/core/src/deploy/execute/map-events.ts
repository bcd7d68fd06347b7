import type { RunEvent } from '../../model/report.js';

/** The same run, with each event changed. Unlike `for await`, it passes on what the run returns. */
export async function* mapEvents<Result>(
  events: AsyncGenerator<RunEvent, Result>,
  change: (event: RunEvent) => RunEvent,
): AsyncGenerator<RunEvent, Result> {
  let result: Result | undefined;
  async function* keepingResult(): AsyncGenerator<RunEvent, void> {
    result = yield* events;
  }
  for await (const event of keepingResult()) yield change(event);
  return result as Result;
}
