// The script that Node runs in the single executable. It loads the bundle's chunks from the executable's assets, each
// with its compiled code. If V8 rejects that code, as it does when NODE_OPTIONS holds a V8 flag, it compiles the source.
//
// Node's own ways to start quickly do not suit. Node 20 refuses to start from a snapshot under a V8 flag.
// `useCodeCache` leaves every function to be compiled at its first call, and warns under such a flag.
const { getAsset, getRawAsset } = require('node:sea');
const { Script } = require('node:vm');

/** @type {Map<string, { exports: object }>} */
const chunks = new Map();

/** @param {string} specifier a chunk, as `./name.cjs`, or one of Node's modules */
function load(specifier) {
  if (!specifier.startsWith('./')) return require(specifier);
  const filename = specifier.slice('./'.length);
  let chunk = chunks.get(filename);
  if (!chunk) {
    chunk = { exports: {} };
    chunks.set(filename, chunk);
    const cachedData = new Uint8Array(/** @type {ArrayBuffer} */ (getRawAsset(`${filename}.cache`)));
    const run = new Script(getAsset(filename, 'utf8'), { filename, cachedData }).runInThisContext();
    run(chunk.exports, load, chunk, __filename, __dirname);
  }
  return chunk.exports;
}

load('./binary.cjs');
