// The single executable's entry, which `build/sea-main.cjs` loads.
import { basename } from 'node:path';
import { getAsset } from 'node:sea';
import { start } from './cli.js';

// kubectl looks for completions in a program of this name, which may be a link to this one.
const completes = basename(process.argv0).startsWith('kubectl_complete-');
start([...(completes ? ['__complete'] : []), ...process.argv.slice(2)], () => getAsset('licences.txt', 'utf8'));
