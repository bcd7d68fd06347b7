import { PassThrough } from 'node:stream';
import { Box, render, Text } from 'ink';
import { expect, test, vi } from 'vitest';
import { mount } from '../../src/tui/terminal/mount.js';
import { themeIn } from './stage.js';

const ERASE_SCROLLBACK = '\x1b[3J';
const newTerminal = () => Object.assign(new PassThrough({ encoding: 'utf8' }), { columns: 10, rows: 4 });
const fullFrame = (text) => (
  <Box height={4}>
    <Text wrap="truncate-end">{text}</Text>
  </Box>
);

test("ink erases the scrollback if it knows that a frame fills the terminal's height", () => {
  const stdout = newTerminal();
  const ink = render(fullFrame('first'), { stdout, patchConsole: false });
  ink.rerender(fullFrame('second'));
  ink.unmount();
  expect(stdout.read()).toContain(ERASE_SCROLLBACK);
});

test('mounted by us, it does not, and it truncates with an ASCII mark in an ASCII locale', async () => {
  let written = '';
  const write = (text) => {
    written += text;
  };
  const ink = mount({ terminal: newTerminal(), theme: themeIn('C'), write, onError: expect.unreachable });
  for (const text of ['first', 'second', 'third and too long']) {
    ink.draw(fullFrame(text));
    await vi.waitFor(() => expect(written).toContain(text.slice(0, 9)), { timeout: 30_000 });
  }
  ink.unmount();
  expect(written).toContain('third and~');
  expect(written).not.toContain(ERASE_SCROLLBACK);
});
