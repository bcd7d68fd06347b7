import { labelOf, type NextStep, type Observation } from '@rollout-await/core/internal';
import { useRef } from 'react';
import { textAfterKey } from './keys.js';
import type { Row } from './outline.js';
import { causesOf } from './why-pane.js';

/** What the screen may ask of the program around it. */
export interface Controls {
  copy(text: string): void;
  /** Prints a line after the screen has closed. */
  log(text: string): void;
  /** This and `switchTo` are absent if the namespace cannot be switched. */
  namespaces?(): Promise<readonly string[]>;
  /** `undefined` is all of them. */
  switchTo?(namespace: string | undefined): void;
}

/** The state of the keys that do more than change the view: copy, act, and switch namespace. */
export interface Commands {
  /** The result of the last command. The next key clears it. */
  readonly notice?: string | undefined;
  /** A write that waits for the user's confirmation. */
  readonly proposal?: { readonly step: NextStep; readonly scroll: number } | undefined;
  readonly prompt?: { readonly text: string; readonly names?: readonly string[] } | undefined;
}

export const ALL_NAMESPACES = '*';
const NAMESPACE_NAME = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

export function suggestionsFor({ text, names = [] }: NonNullable<Commands['prompt']>): readonly string[] {
  return names.filter((name) => name.startsWith(text));
}

/** Returns the state, and a key handler that returns whether it has used the key. */
export function useCommands(
  observation: Observation,
  controls: Controls,
  redraw: () => void,
): readonly [Commands, (key: string, row: Row | undefined, isTyping: boolean) => boolean] {
  const state = useRef<Commands>({});
  const drawn = state.current;
  const update = (change: (now: Commands) => Commands): void => {
    state.current = change(state.current);
    redraw();
  };

  function copy(row: Row | undefined): Commands {
    const hint = row && causesOf(row).find((cause) => cause.hint)?.hint;
    if (hint) controls.copy(hint);
    return { notice: hint ? `Copied: ${hint}` : 'There is no command to copy here.' };
  }

  function propose(row: Row | undefined, { act, model, now }: Observation): Commands {
    if (!act) return { notice: 'This screen is read-only. To act from it, start watch with --allow-actions.' };
    if (model.contactLostAt()) return { notice: 'There is no contact with the cluster.' };
    const step = row && model.nextStepFor(row.watched.report, now());
    return step
      ? { proposal: { step, scroll: 0 } }
      : { notice: 'No restart, rollback or pod deletion would help here. See the Why tab.' };
  }

  function answer({ step, scroll }: NonNullable<Commands['proposal']>, key: string): Commands {
    const distance = { j: 1, downArrow: 1, k: -1, upArrow: -1 }[key];
    if (distance) return { proposal: { step, scroll: Math.max(0, scroll + distance) } };
    // A `y` that was typed before the proposal was drawn does not confirm it.
    if (key !== 'y' || drawn.proposal?.step !== step) return { notice: 'Nothing was written.' };
    const what = `${step.title}: ${labelOf(step.object)}`;
    const report = (notice: string): void => {
      controls.log(notice);
      update((now) => ({ ...now, notice }));
    };
    observation.act?.(step).then(
      () => report(`Done. ${what}`),
      (error: Error) => report(`Not done: ${error.message}`),
    );
    return { notice: `Writing. ${what}` };
  }

  function askForNamespace(): Commands {
    if (!controls.switchTo) return { notice: 'A recording stays in its namespace.' };
    controls.namespaces?.().then(
      (names) => update((now) => (now.prompt ? { prompt: { ...now.prompt, names } } : now)),
      // A user who may not list namespaces can still type one.
      () => undefined,
    );
    return { prompt: { text: '' } };
  }

  function typeNamespace(prompt: NonNullable<Commands['prompt']>, key: string): Commands {
    const [first, ...others] = suggestionsFor(prompt);
    if (key === 'escape' || (key === 'return' && prompt.text === '')) return {};
    if (key === 'tab') return { prompt: { ...prompt, text: first ?? prompt.text } };
    if (key !== 'return') return { prompt: { ...prompt, text: textAfterKey(prompt.text, key) } };
    const name = first && others.length === 0 ? first : prompt.text;
    const exists = prompt.names?.includes(name) ?? NAMESPACE_NAME.test(name);
    if (name !== ALL_NAMESPACES && !exists) return { notice: `There is no namespace "${name}".` };
    controls.switchTo?.(name === ALL_NAMESPACES ? undefined : name);
    return {};
  }

  function stateAfterKey(
    { proposal, prompt }: Commands,
    key: string,
    row: Row | undefined,
    isTyping: boolean,
  ): Commands | undefined {
    if (key === 'ctrl+c' || key === 'ctrl+z' || isTyping) return undefined;
    if (proposal) return answer(proposal, key);
    if (prompt) return typeNamespace(prompt, key);
    if (key === ':') return askForNamespace();
    if (key === 'C') return copy(row);
    return key === 'a' ? propose(row, observation) : undefined;
  }

  return [
    drawn,
    (key, row, isTyping) => {
      const next = stateAfterKey(state.current, key, row, isTyping);
      state.current = next ?? {};
      return next !== undefined;
    },
  ];
}
