// What the package's bundle and the single executable's have in common.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const app = fileURLToPath(new URL('..', import.meta.url));
export const root = join(app, '../..');
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

/**
 * A single executable must be CommonJS, which has no top-level await, and ink has three.
 *
 * One is in yoga-layout, whose `load` entry does without it. The other two are in ink's reconciler, behind `isDev()`,
 * and load the React developer tools. No setting removes them, so this is the one edit of a dependency's text.
 * @type {import('rolldown').Plugin}
 */
const inkAsCommonJs = {
  name: 'ink-as-commonjs',
  resolveId: (source) => (source === 'yoga-layout' ? join(app, 'src/tui/terminal/layout-engine.ts') : undefined),
  transform(code, id) {
    if (!/ink.build.reconciler\.js$/.test(id)) return undefined;
    const parts = code.split('isDev()');
    if (parts.length !== 3) this.error(`${id} no longer calls isDev() twice. Check how it loads the developer tools.`);
    return parts.join('false');
  },
};

/**
 * @param {string} entry a file in `src`
 * @param {string} dir the folder for the chunks
 * @returns {import('rolldown').BuildOptions}
 */
export function optionsFor(entry, dir) {
  return {
    input: join(app, 'src', entry),
    platform: 'node',
    plugins: [inkAsCommonJs],
    transform: {
      target: 'node20.19',
      define: {
        PLUGIN_VERSION: JSON.stringify(version),
        'process.env.NODE_ENV': '"production"',
        'import.meta.url': 'MODULE_URL',
      },
      inject: { MODULE_URL: [join(app, 'build/module-url.js'), 'MODULE_URL'] },
    },
    output: {
      dir,
      entryFileNames: '[name].cjs',
      chunkFileNames: '[name].cjs',
      format: 'cjs',
      strict: true,
      // `import()` would start the loader of ES modules, which is slow and cannot read the executable's assets.
      dynamicImportInCjs: false,
      // V8 keeps a source with one other character in it at two bytes each.
      charset: 'ascii',
      // Functions keep their names, so that the stack of an internal error can be read.
      minify: { mangle: { keepNames: true }, compress: { keepNames: { function: true, class: true } } },
    },
  };
}
