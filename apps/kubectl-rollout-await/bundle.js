// Bundles the plugin into the repository's dist folder, which is what the package ships.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const outdir = here('../../dist');
const { version } = JSON.parse(readFileSync(here('../../package.json'), 'utf8'));

// ink imports its developer tools if they are installed, and only with DEV=true.
const withoutDevTools = {
  name: 'without-dev-tools',
  setup(bundler) {
    bundler.onLoad({ filter: /ink[\\/]build[\\/]devtools\.js$/ }, () => ({ contents: '' }));
  },
};

rmSync(outdir, { recursive: true, force: true });
await build({
  entryPoints: [here('src/main.ts')],
  outdir,
  outExtension: { '.js': '.mjs' },
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  minify: true,
  logLevel: 'warning',
  plugins: [withoutDevTools],
  define: {
    'process.env.DEV': '"false"',
    PLUGIN_VERSION: JSON.stringify(version),
    'process.env.NODE_ENV': '"production"',
  },
  // CommonJS dependencies call require for Node's own modules.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
});
cpSync(here('bin'), outdir, { recursive: true });
