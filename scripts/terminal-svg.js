// Draws what an @xterm/headless terminal shows as an SVG.
const CELL = 8.4;
const ROW = 19;
const MARGIN = 16;
const FONTS = "ui-monospace,SFMono-Regular,Menlo,Consolas,'DejaVu Sans Mono',monospace";
const DARK = {
  background: '#0d1117',
  foreground: '#e6edf3',
  palette: ['#484f58', '#ff7b72', '#3fb950', '#d29922', '#58a6ff', '#bc8cff', '#39c5cf', '#b1bac4'],
};

/**
 * @typedef {typeof DARK} Theme
 * @typedef {{ colour: string, isBold: boolean, isDim: boolean, isInverse: boolean }} Look
 * @typedef {Look & { id: string | number, column: number, text: string }} Run
 */

/** @param {string} text */
const escaped = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
/** @param {number} column */
const left = (column) => Number((MARGIN + column * CELL).toFixed(1));

/**
 * Runs of cells that look alike. Anything but ASCII stands alone, as fonts differ on its width.
 * @type {(line: import('@xterm/headless').IBufferLine | undefined, theme: Theme) => Run[]}
 */
function runsOf(line, theme) {
  /** @type {Run[]} */
  const runs = [];
  for (let column = 0; column < (line?.length ?? 0); column++) {
    const cell = line?.getCell(column);
    if (!cell) break;
    const text = cell.getChars() || ' ';
    const look = {
      colour: (cell.isFgPalette() && theme.palette[cell.getFgColor()]) || theme.foreground,
      isBold: Boolean(cell.isBold()),
      isDim: Boolean(cell.isDim()),
      isInverse: Boolean(cell.isInverse()),
    };
    const id = /^[ -~]$/.test(text) || '─━'.includes(text) ? JSON.stringify(look) + (text > '~' && text) : column;
    const last = runs.at(-1);
    if (last?.id === id) last.text += text;
    else runs.push({ id, column, text, ...look });
  }
  return runs;
}

/** @type {(run: Run, top: number, theme: Theme) => string} */
function shapeOf({ column, text, colour, isBold, isDim, isInverse }, top, theme) {
  const opacity = isDim ? ' opacity=".6"' : '';
  /** @type {(x: number, y: number, width: number, height: number) => string} */
  const box = (x, y, width, height) =>
    `<rect x="${x}" y="${y}" width="${Number(width.toFixed(1))}" height="${height}" fill="${colour}"${opacity}/>`;
  // A terminal joins these up, and a font does not.
  const x = left(column);
  const centre = x + 4;
  const middle = top + 9;
  if ('─━'.includes(text.charAt(0))) return box(x, middle, text.length * CELL, text[0] === '━' ? 2 : 1);
  if ('│├└'.includes(text))
    return box(centre, top, 1, text === '└' ? 9 : ROW) + (text === '│' ? '' : box(centre, middle, CELL / 2, 1));
  const words = [...text.matchAll(/\S+(?: \S+)*/g)].map(({ 0: word, index }) => {
    const length = word.length > 2 ? ` textLength="${Number((word.length * CELL).toFixed(1))}"` : '';
    const paint = `fill="${isInverse ? theme.background : colour}"${isBold ? ' font-weight="bold"' : ''}${opacity}`;
    return `<text x="${left(column + index)}" y="${top + 14}"${length} ${paint}>${escaped(word)}</text>`;
  });
  return (isInverse ? box(x, top, text.length * CELL, ROW) : '') + words.join('');
}

/** @type {(terminal: import('@xterm/headless').Terminal, theme?: Theme) => string} */
export function svgOf({ buffer: { active }, cols, rows }, theme = DARK) {
  const width = Math.ceil(cols * CELL) + 2 * MARGIN;
  const height = rows * ROW + 2 * MARGIN;
  const lines = Array.from({ length: rows }, (_, row) =>
    runsOf(active.getLine(active.baseY + row), theme)
      .map((run) => shapeOf(run, MARGIN + row * ROW, theme))
      .join(''),
  );
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="${FONTS}" font-size="14">`,
    '<title>kubectl rollout-await in a terminal</title>',
    `<rect width="100%" height="100%" rx="8" fill="${theme.background}"/>`,
    ...lines.filter(Boolean),
    '</svg>\n',
  ].join('\n');
}
