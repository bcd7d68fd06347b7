import { runCli } from './cli.js';
import { attachToProcess } from './process.js';

const { io, exit } = attachToProcess();
await exit(await runCli(process.argv.slice(2), io));
