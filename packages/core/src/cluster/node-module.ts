import { createRequire } from 'node:module';

/**
 * Loads one of Node's own modules at its first use. Some are slow to load, and a run needs only a few.
 * `process.getBuiltinModule` is missing from Node 21 to 22.2.
 */
export const nodeModule: typeof process.getBuiltinModule = createRequire(process.execPath);
