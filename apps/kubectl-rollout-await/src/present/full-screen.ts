import type { Observation } from '@rollout-await/core/internal';
import { isInteractive, openKeyboard } from '../output/terminal.js';
import { INTERRUPTED, type Io } from '../process.js';
import type { NamespaceSwitcher } from '../tui/screen/full-screen.js';
import { present } from './present.js';

export type { NamespaceSwitcher };

/** Starts a run, and shows it until the user quits or a live run ends with an error. Resolves to the exit code. */
type FullScreen = (observe: (signal: AbortSignal) => Observation, switcher?: NamespaceSwitcher) => Promise<number>;

/** Loads the full-screen view, if there is a terminal for it. */
export async function fullScreenFor(io: Io): Promise<FullScreen | undefined> {
  const keyboard = isInteractive(io) && openKeyboard();
  if (!keyboard) return undefined;
  const { showFullScreen, loadLayoutEngine } = await import('../tui/screen/full-screen.js');
  await loadLayoutEngine();
  return async (observe, switcher) => {
    const quit = new AbortController();
    const leaving = AbortSignal.any([quit.signal, io.signal]);
    const { report, observation } = await showFullScreen(
      { observe, switcher, quit: () => quit.abort(), leaving },
      keyboard,
      io,
    );
    const { namespace, isWatch } = observation;
    // The report is printed after the screen has closed, so that it stays in the scrollback.
    const code = report && (await present([report], { output: 'plain', namespace, isWatch }, io));
    if (io.signal.aborted) return INTERRUPTED;
    return quit.signal.aborted ? 0 : (code ?? 0);
  };
}
