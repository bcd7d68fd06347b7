// Installs the dependencies if they are missing or out of date, then builds. It needs nothing but Node and npm.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const cwd = fileURLToPath(new URL('..', import.meta.url));
/** @param {string} path */
const changedAt = (path) => statSync(new URL(`../${path}`, import.meta.url), { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Under `npm install -g` or `npm pack --dry-run`, a nested npm would inherit those modes.
/** @type {NodeJS.ProcessEnv} */
const env = {
  ...process.env,
  TURBO_TELEMETRY_DISABLED: '1',
  npm_config_global: 'false',
  npm_config_location: 'project',
  npm_config_dry_run: 'false',
};
delete env.npm_config_prefix;
// Everything goes to stderr, since `npm pack` prints its result on stdout.
/** @param {string} command */
const run = (command) => execSync(command, { cwd, env, stdio: ['ignore', 2, 2] });

try {
  const isInstalled =
    changedAt('node_modules/turbo') > 0 &&
    changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json');
  if (!isInstalled) run('npm ci --ignore-scripts --include=dev');
  run('npm run --silent build');
} catch {
  // The command has already said why.
  process.exit(1);
}
