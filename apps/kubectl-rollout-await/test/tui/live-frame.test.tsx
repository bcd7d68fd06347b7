import { EventEmitter } from 'node:events';
import xterm from '@xterm/headless';
import { expect, onTestFinished, test, vi } from 'vitest';
import { liveFrame } from '../../src/tui/inline/live-frame.js';
import { themeIn } from './stage.js';

/** The inline view of three workloads in a terminal emulator of 100 by 24, below earlier output. */
function open(earlierLines) {
  const emulator = new xterm.Terminal({ cols: 100, rows: 24, convertEol: true, allowProposedApi: true });
  const write = (text) => emulator.write(text);
  const stdout = Object.assign(new EventEmitter(), { columns: 100, rows: 24, write });
  const earlier = 'earlier\n'.repeat(earlierLines);
  write(earlier);
  let seconds = 0;
  const frame = liveFrame(
    { style: themeIn(), namespace: 'shop', elapsedMs: () => seconds * 1000 },
    { stdout, stderr: { write } },
  );
  onTestFinished(frame.close);
  for (let index = 0; index < 3; index++) {
    const object = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: `web-${index}` };
    frame.show({ kind: 'Status', object: { ...object, state: 'progressing', message: 'starting', causes: [] } });
  }
  async function text() {
    await new Promise((resolve) => emulator.write('', resolve));
    const { active } = emulator.buffer;
    const lines = Array.from({ length: active.length }, (_, row) => active.getLine(row).translateToString(true));
    return lines.join('\n').trimEnd();
  }
  return {
    text,
    earlier: earlier.trimEnd(),
    close: frame.close,
    /** Lets a second pass, and waits for its frame. */
    async nextFrame() {
      seconds++;
      await vi.waitFor(async () => expect(await text()).toContain(`${seconds}s`), { timeout: 30_000 });
    },
    resize(columns) {
      emulator.resize(columns, 24);
      Object.assign(stdout, { columns }).emit('resize');
    },
  };
}

test.for([
  [[50], 1],
  [[20], 40],
  [[90, 70, 33, 100, 49], 1],
])('a resize to %j columns erases the old frame, and none of the %i earlier lines', async ([widths, earlierLines]) => {
  const view = open(earlierLines);
  await view.nextFrame();
  for (const width of widths) {
    view.resize(width);
    await view.nextFrame();
  }
  view.close();
  expect(await view.text()).toBe(view.earlier);
});
