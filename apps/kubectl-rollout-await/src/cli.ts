import { API_VERSION, count, errorReport, SERVER_SAYS } from '@rollout-await/core/internal';
import { refuseRunWithoutDashes } from './command-line/mistakes.js';
import { ownWords, parseCommandLine } from './command-line/parse.js';
import { printError, warn } from './output/notice.js';
import { EXIT_CODES, type Presentation, present } from './present/present.js';
import { attachToProcess, type Io } from './process.js';

declare const PLUGIN_VERSION: string;

/** Runs one command line as this process. */
export function start(words: readonly string[], licences: () => string): void {
  const { io, exit } = attachToProcess();
  void runCli(words, io, licences).then(exit);
}

/** Resolves to the exit code. */
async function runCli(words: readonly string[], plainIo: Io, licences: () => string): Promise<number> {
  let io = plainIo;
  try {
    if (words[0] === '__complete') {
      await (await import('./command-line/completion.js')).complete(words.slice(1), io);
      return 0;
    }
    refuseRunWithoutDashes(words);
    const line = parseCommandLine(words);
    const { command, operands, commandWords, values, suspectedTypo } = line;
    plainIo.showsStacks = Boolean(values.v);
    if (values.licenses) {
      io.stdout.write(licences());
      return 0;
    }
    // With --chart, --version names the chart's version. A deploy must not exit with 0 because its value is missing.
    const asksForVersion = values.version === true && !values.chart;
    if (asksForVersion || values.help) {
      const text = asksForVersion
        ? `kubectl-rollout-await ${PLUGIN_VERSION}`
        : await (await import('./command-line/help.js')).helpFor(command);
      io.stdout.write(`${text}\n`);
      return 0;
    }
    io = { ...io, suspectedTypo };
    if (line.warning) warn(io, line.warning);
    // This check comes before the publisher exists, since that would write even this error over the input file.
    if (values.junit || values.summary || values.record)
      await (await import('./pipeline/overwrites.js')).refuseOverwrites(line, io);
    if (values.junit || values.summary || io.env.GITHUB_ACTIONS) {
      io = { ...io, publish: (await import('./pipeline/publish.js')).publisher(values, io) };
    }
    const run = (given: Io): Promise<number> => command.run(operands, values, given, commandWords);
    return await (values['warnings-as-errors'] ? failingOnWarnings(run, io) : run(io));
  } catch (error) {
    // A script that asked for JSON gets it, even if the rest of its command line made no sense.
    const output = (/(?:^| )(?:-o|--output)[= ]?(jsonl?)(?: |$)/.exec(ownWords(words).join(' '))?.[1] ??
      'plain') as Presentation['output'];
    const ending = io.signal.aborted
      ? { outcome: 'interrupted' as const }
      : { outcome: 'error' as const, error: errorReport(error) };
    return present(
      [{ apiVersion: API_VERSION, kind: 'Report', durationMs: 0, objects: [], ...ending }],
      { output },
      io,
    );
  }
}

/** As in kubectl, the command runs to its end, and a warning from the server then turns its success into an error. */
async function failingOnWarnings(run: (io: Io) => Promise<number>, io: Io): Promise<number> {
  const warnings = new Set<string>();
  const onWarning = (message: string): void => {
    if (message.startsWith(SERVER_SAYS)) warnings.add(message);
  };
  const code = await run({ ...io, onWarning });
  if (code !== EXIT_CODES.ready || warnings.size === 0) return code;
  printError(
    io,
    `the command succeeded, but the server gave ${count(warnings.size, 'warning')} and --warnings-as-errors is set`,
  );
  return EXIT_CODES.error;
}
