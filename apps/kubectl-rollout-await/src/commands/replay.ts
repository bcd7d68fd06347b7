import { InputError } from '@rollout-await/core';
import { loadReplay } from '@rollout-await/core/internal';
import { CONNECTION_FLAGS } from '../flags/connection.js';
import { number, toggle } from '../flags/flag.js';
import { OUTPUT_FLAGS, PIPELINE_FLAGS } from '../flags/output.js';
import { fullScreenFor } from '../present/full-screen.js';
import { EXIT_CODES, present } from '../present/present.js';
import { defineCommand } from './command.js';

export const replay = defineCommand({
  name: 'replay',
  operands: 'recording',
  usage: 'FILE',
  summary: 'Replay a run saved with --record, with no cluster.',
  examples: [
    ['replay rollout.jsonl --speed=10', 'ten times as fast'],
    ['replay rollout.jsonl -o json', 'only its report'],
  ],
  groups: {
    Playing: {
      speed: number('Times faster than life; 0 is no delay'),
      'full-screen': toggle('Browse it, with pause and step'),
    },
    Output: {
      ...OUTPUT_FLAGS,
      ...PIPELINE_FLAGS,
      v: { ...CONNECTION_FLAGS.v, describe: 'Show the stack of an internal error' },
    },
  },
  async run([file, ...more], flags, io) {
    if (!file || more.length > 0) throw new InputError('name one recording: replay FILE');
    const { linesOf, readRecording, replay: replayRecording } = await loadReplay();
    const recording = await readRecording(linesOf(file, io.signal), file);
    const speed = flags.speed ?? (io.stdout.isTTY && !flags.output && !flags.quiet ? 1 : 0);
    const { mode, keepGoing, run } = recording.header.settings;
    const isWatch = mode === 'follow';
    const wantsFullScreen = flags['full-screen'] ?? isWatch;
    const fullScreen = wantsFullScreen && !flags.output && !flags.quiet ? await fullScreenFor(io) : undefined;
    if (fullScreen) return fullScreen((signal) => replayRecording(recording, { speed, signal }));
    if (flags['full-screen']) {
      const conflict = flags.output ? '-o' : flags.quiet && '--quiet';
      throw new InputError(
        conflict ? `--full-screen cannot be used with ${conflict}` : '--full-screen needs an interactive terminal',
      );
    }

    const observation = replayRecording(recording, { speed, signal: io.signal });
    const elapsedMs = (): number => observation.playback?.positionMs ?? 0;
    const code = await present(
      observation.events(),
      {
        ...flags,
        namespace: observation.namespace,
        where: observation,
        'keep-going': keepGoing,
        isWatch,
        isRun: Boolean(run),
        elapsedMs,
      },
      io,
    );
    // A watch waits for nothing, so it is no failure if objects were still progressing when it ended.
    return isWatch && code === EXIT_CODES.pending ? 0 : code;
  },
});
