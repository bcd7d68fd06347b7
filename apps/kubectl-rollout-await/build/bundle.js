// Bundles the plugin into the repository's dist folder, which is what the package ships.
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'rolldown';
import { licencesOf } from './licences.js';
import { app, optionsFor, root } from './options.js';

const dir = join(root, 'dist');

rmSync(dir, { recursive: true, force: true });
const { output } = await build(optionsFor('main.ts', dir));
cpSync(join(app, 'bin'), dir, { recursive: true });
// The executables have no extension, so only this tells Node what they are.
writeFileSync(join(dir, 'package.json'), '{ "type": "commonjs" }\n');
writeFileSync(join(dir, 'THIRD_PARTY_LICENSES.txt'), licencesOf(output));
