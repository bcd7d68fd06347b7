import { pathToFileURL } from 'node:url';

/**
 * The value of `import.meta.url` in the bundle. Unless yargs finds itself under `node_modules`, it asks for the working
 * folder as it loads, which throws if that folder has been deleted. Nothing needs to exist at this path.
 */
export const MODULE_URL = pathToFileURL(`${process.execPath}/../node_modules/yargs/lib/platform-shims/esm.mjs`).href;
