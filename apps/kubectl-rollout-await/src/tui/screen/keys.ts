import type { Key } from 'ink';

const NAMED = [
  'upArrow',
  'downArrow',
  'leftArrow',
  'rightArrow',
  'pageUp',
  'pageDown',
  'home',
  'end',
  'return',
  'escape',
  'backspace',
  'delete',
] as const;

const CONTROLS: Readonly<Record<string, string>> = {
  '\r': 'return',
  '\n': 'return',
  '\t': 'tab',
  '\x7f': 'backspace',
  '\b': 'backspace',
};

/** Each key is a character, or a name such as `pageUp` or `ctrl+c`. Keys that are typed quickly arrive as one input. */
export function keysIn(input: string, key: Key): readonly string[] {
  const name = NAMED.find((each) => key[each]);
  // Most terminals send DEL for Backspace.
  if (name) return [name === 'delete' ? 'backspace' : name];
  if (key.tab) return [key.shift ? 'shift+tab' : 'tab'];
  if (key.ctrl) return [`ctrl+${input}`];
  const keyNameOf = (character: string): string =>
    character < ' ' ? `ctrl+${String.fromCharCode(character.charCodeAt(0) + 96)}` : character;
  return [...(key.meta ? ['escape'] : []), ...Array.from(input, (each) => CONTROLS[each] ?? keyNameOf(each))];
}

export function isCharacter(key: string): boolean {
  return [...key].length === 1;
}

/** A line of input after this key. */
export function textAfterKey(text: string, key: string): string {
  if (key === 'backspace') return [...text].slice(0, -1).join('');
  return key === 'ctrl+u' ? '' : isCharacter(key) ? text + key : text;
}
