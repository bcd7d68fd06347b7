// Makes a Node single executable for this platform, from the Node that runs this. The one argument is its folder.
// The steps are those of Node's own page on single executable applications.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'rolldown';
import { licencesOf } from './licences.js';
import { app, optionsFor, root } from './options.js';

const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
const NAME = `kubectl-rollout_await${process.platform === 'win32' ? '.exe' : ''}`;

/** Where Node's own archives, and the Debian packages, keep it. */
function nodeLicence() {
  const bin = dirname(process.execPath);
  const file = ['LICENSE', '../LICENSE', '../share/doc/nodejs/copyright']
    .map((path) => join(bin, path))
    .find(existsSync);
  return file ? readFileSync(file, 'utf8') : `See https://github.com/nodejs/node/blob/${process.version}/LICENSE\n`;
}

/**
 * A chunk as a script that `sea-main.cjs` can call, and V8's code for all of its functions.
 * @param {import('rolldown').OutputChunk} chunk
 * @returns {[name: string, content: string | Buffer][]}
 */
function assetsOf({ fileName, code }) {
  const source = `(function (exports, require, module, __filename, __dirname) {${code}\n})`;
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename: fileName });
  // V8 accepts cached code only under the flags that were set when the cache was made.
  setFlagsFromString('--lazy');
  return [
    [fileName, source],
    [`${fileName}.cache`, script.createCachedData()],
  ];
}

if (!readFileSync(process.execPath).includes(FUSE)) {
  console.error(`${process.execPath} cannot become a single executable. Use a build of Node from nodejs.org.`);
  process.exit(1);
}

const folder = resolve(process.argv[2] ?? join(root, 'release'));
mkdirSync(folder, { recursive: true });
const cwd = mkdtempSync(join(folder, '.binary-'));
try {
  const { output } = await build(optionsFor('binary.ts', cwd));
  const licences = [
    readFileSync(join(root, 'LICENSE'), 'utf8'),
    licencesOf(output),
    `Node.js ${process.version}\n\n${nodeLicence()}`,
  ];
  const assets = output.flatMap((chunk) => (chunk.type === 'chunk' ? assetsOf(chunk) : []));
  assets.push(['licences.txt', licences.join(`\n${'-'.repeat(80)}\n\n`)]);
  for (const [name, content] of assets) writeFileSync(join(cwd, name), content);
  copyFileSync(join(app, 'build/sea-main.cjs'), join(cwd, 'sea-main.cjs'));
  const config = {
    main: 'sea-main.cjs',
    output: 'sea.blob',
    disableExperimentalSEAWarning: true,
    assets: Object.fromEntries(assets.map(([name]) => [name, name])),
  };
  writeFileSync(join(cwd, 'sea.json'), JSON.stringify(config));
  execFileSync(process.execPath, ['--experimental-sea-config', 'sea.json'], { cwd, stdio: 'pipe', encoding: 'utf8' });

  const draft = join(cwd, NAME);
  copyFileSync(process.execPath, draft);
  chmodSync(draft, 0o755);
  if (process.platform === 'darwin') execFileSync('codesign', ['--remove-signature', draft]);
  const inject = [createRequire(import.meta.url).resolve('postject/dist/cli.js'), draft, 'NODE_SEA_BLOB', 'sea.blob'];
  execFileSync(process.execPath, [...inject, '--sentinel-fuse', FUSE, '--macho-segment-name', 'NODE_SEA'], {
    cwd,
    stdio: 'pipe',
    encoding: 'utf8',
  });
  if (process.platform === 'darwin') execFileSync('codesign', ['--sign', '-', draft]);
  execFileSync(draft, ['--version']);
  renameSync(draft, join(folder, NAME));
  console.log(join(folder, NAME));
} finally {
  rmSync(cwd, { recursive: true, force: true });
}
