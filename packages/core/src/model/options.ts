import { InputError } from './errors.js';
import { closest } from './suggest.js';

/** Every name of a type, which the compiler checks. */
export type Names<Options> = Readonly<Record<keyof Options, 0>>;

/**
 * Throws on an option that the function does not know, since to pass over `dryRun` or a misspelt `prune` would write
 * what was not meant. A function that writes names its `preview`. Any other is a dry run as it is.
 */
export function checkOptions(verb: string, options: object, known: object, preview?: string): void {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || Object.hasOwn(known, name) || (name === 'dryRun' && (!preview || value === false)))
      continue;
    if (name === 'dryRun') throw new InputError(`${verb} has no dry run. To see what it would do, call ${preview}.`);
    const meant = closest(name, Object.keys(known));
    throw new InputError(
      `${verb} has no option "${name}". ${meant ? `Did you mean "${meant}"?` : `It takes ${Object.keys(known).sort().join(', ')}.`}`,
    );
  }
}
