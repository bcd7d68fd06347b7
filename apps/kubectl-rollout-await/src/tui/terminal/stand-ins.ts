import { createContext } from 'react';

/** Gives what ink should place for a finished line. By default that is the line itself. */
export const StandIn = createContext((line: string): string => line);

/** Of Unicode's private use area. */
const FIRST = 0xe000;

/**
 * ink takes every character of every frame apart, which on a large screen is most of the wait for a key.
 * So it places one character for each line, and the line is put there afterwards.
 */
export function standIns(): { standIn(line: string): string; fill(frame: string): readonly string[] } {
  const held: string[] = [];
  return {
    standIn: (line) => String.fromCharCode(FIRST + held.push(line) - 1),
    fill(frame) {
      const lines = held.splice(0);
      const placed = ({ 0: mark, index }: RegExpExecArray): string =>
        `${index > 0 ? `\x1b[${index + 1}G` : ''}${lines[mark.charCodeAt(0) - FIRST] ?? ''}`;
      return frame.split('\n').map((row) => Array.from(row.matchAll(/[\ue000-\uf8ff]/g), placed).join(''));
    },
  };
}
