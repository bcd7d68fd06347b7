import { render } from 'ink-testing-library';
import { unstable_IdlePriority, unstable_scheduleCallback } from 'scheduler';
import { onTestFinished, vi } from 'vitest';
import { Engine } from '../../../../packages/core/src/await/engine/engine.js';
import { settingsFrom } from '../../../../packages/core/src/await/engine/options.js';
import { readModelOf } from '../../../../packages/core/src/await/inspect/read-model.js';
import { refOf } from '../../../../packages/core/src/model/object.js';
import { START } from '../../../../packages/core/test/support/objects.js';
import { styleFor } from '../../src/output/style.js';
import { EMPTY_DIGEST, runStateOf } from '../../src/tui/screen/run-state.js';
import { Screen } from '../../src/tui/screen/screen.js';
import { forLocale, themeFor } from '../../src/tui/theme.js';

export const themeIn = (LANG = 'C.UTF-8') => themeFor(styleFor({}, { LANG }));

/** The full screen over the real engine, whose targets are the objects that nothing owns. */
export function stage(
  objects,
  {
    width = 80,
    height = 24,
    locale = 'C.UTF-8',
    logs = undefined,
    digest = {},
    act = undefined,
    release = undefined,
  } = {},
) {
  const engine = new Engine(settingsFrom({}, 'follow'), () => 'read');
  const now = START + 5000;
  const observation = {
    model: readModelOf(engine),
    isWatch: true,
    act,
    context: 'prod',
    namespace: 'shop',
    now: () => now,
    want: vi.fn(),
    logs,
    release,
  };
  const onAction = vi.fn();
  const controls = {
    copy: vi.fn(),
    log: vi.fn(),
    switchTo: vi.fn(),
    namespaces: async () => ['shop', 'staging', 'prod'],
  };
  const screenOf = (present) => {
    const targets = present.filter(({ kind, metadata }) => kind !== 'Event' && !metadata.ownerReferences);
    const named = targets.map((each) => ({ type: 'target', target: { ref: refOf(each) } }));
    engine.advance({ elapsedMs: 0, now, inputs: [{ type: 'list', feed: 'all', objects: present }, ...named] });
    const run = runStateOf(observation, { ...EMPTY_DIGEST, ...digest });
    return (
      <Screen
        {...{ observation, run, width, height, onAction, controls }}
        theme={themeIn(locale)}
        elapsedMs={() => 0}
      />
    );
  };
  const view = render(null);
  Object.defineProperty(view.stdout, 'columns', { value: width });
  view.rerender(screenOf(objects));
  onTestFinished(view.unmount);
  return {
    observation,
    onAction,
    controls,
    frame: () => forLocale(view.lastFrame(), themeIn(locale)),
    selected: () => view.lastFrame().match(/^[›>] .*/m)?.[0],
    show: (present) => view.rerender(screenOf(present)),
    /** Types as soon as the next frame has been painted, before React has run that frame's effects. */
    answerNextFrame(input) {
      const { write } = view.stdout;
      vi.spyOn(view.stdout, 'write').mockImplementationOnce((frame) => {
        write(frame);
        queueMicrotask(() => view.stdin.write(input));
      });
    },
    async press(...inputs) {
      for (const input of inputs) {
        await reactIsIdle();
        view.stdin.write(input);
        // ink waits for one turn of the event loop to tell a lone Esc from an escape sequence.
        await new Promise(setImmediate);
        await reactIsIdle();
      }
    },
  };
}

/** React works in slices of time, so on a busy machine no number of turns is sure to be enough. */
function reactIsIdle() {
  return new Promise((resolve) => unstable_scheduleCallback(unstable_IdlePriority, () => resolve(undefined)));
}
