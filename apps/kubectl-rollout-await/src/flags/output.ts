import { choice, toggle } from './flag.js';

export const OUTPUT_FLAGS = {
  output: choice(['json', 'jsonl', 'plain'], 'One report, an event per line, or lines for a log', { alias: 'o' }),
  quiet: toggle('Print only what went wrong', { alias: 'q' }),
};
