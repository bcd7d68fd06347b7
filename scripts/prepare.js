// npm runs this before packing, and in the clone from which it installs a git URL.
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import './ready.js';

// To prepare a git URL, npm runs `npm install` in a temporary clone. Under -g that inner run links the clone into
// the global folder, and the outer run then unpacks through the link into the clone, which it goes on to delete.
const {
  _PACOTE_NO_PREPARE_: isInnerRun,
  npm_config_global: isGlobal,
  npm_config_global_prefix: prefix,
  npm_package_name: name,
} = process.env;
if (isInnerRun && isGlobal === 'true' && prefix && name) {
  const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
  if (
    lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() &&
    realpathSync(installed) === realpathSync('.')
  ) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}
