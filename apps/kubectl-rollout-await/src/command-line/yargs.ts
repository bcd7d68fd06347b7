import { InputError } from '@rollout-await/core';
import yargs, { type Argv } from 'yargs';

declare module 'yargs' {
  // In yargs since 17.7, and not in its types.
  interface Argv<T> {
    usageConfiguration(configuration: { 'hide-types': boolean }): this;
  }
}

/** A yargs that reads words as kubectl does, and that neither prints nor exits. */
export function newYargs(): Argv {
  return (
    // The working folder may have been deleted, and yargs needs none to read these words.
    yargs([], '/')
      .parserConfiguration({
        'camel-case-expansion': false,
        'dot-notation': false,
        // A Job may be named 007.
        'parse-numbers': false,
        'parse-positional-numbers': false,
      })
      // These are ordinary flags here, since yargs would take `configmap help` for a call for help.
      .help(false)
      .version(false)
      .detectLocale(false)
      .exitProcess(false)
      .fail((message) => {
        throw new InputError(message);
      })
  );
}
