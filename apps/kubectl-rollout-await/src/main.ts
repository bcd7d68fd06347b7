import { runCli } from './cli.js';
import { attachToProcess } from './process.js';

const { io, exit } = attachToProcess();
void runCli(process.argv.slice(2), io).then(exit);
