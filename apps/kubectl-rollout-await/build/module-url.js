import { pathToFileURL } from 'node:url';

/**
 * The value of `import.meta.url` in the bundle, where modules have no files. yargs looks for its locales and for a
 * package.json from this path, and finds none, since the folder does not exist. If the path lacked `node_modules`, yargs
 * would search the working folder instead, and throw if that had been deleted.
 */
export const MODULE_URL = pathToFileURL(
  `${process.execPath}-bundle/node_modules/yargs/lib/platform-shims/esm.mjs`,
).href;
