// Compiling the bundle is an eighth of a short run, so the build leaves V8's bytecode beside each file.
// Node 20 has no compile cache of its own, and that of later versions is cold in every CI job.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

/** V8 checks its own version and flags, but not that it is the same build of Node. The binary's size tells that. */
const SUFFIX = `.${process.version}-${process.arch}-${statSync(process.execPath, { throwIfNoEntry: false })?.size}.v8`;

const loaded = new Map<string, { exports: unknown }>();

function compile(filename: string, cachedData?: Buffer): Script {
  const source = `(function (exports, require, module, importModule) {${readFileSync(filename, 'utf8')}\n})`;
  return new Script(source, { filename, cachedData });
}

function bytecodeOf(filename: string): Buffer | undefined {
  try {
    return readFileSync(filename + SUFFIX);
  } catch {
    return undefined;
  }
}

/** `require`, for the bundle's files. Without bytecode that fits, they are compiled as usual. */
export function load(id: string): unknown {
  if (!id.startsWith('./')) return require(id);
  const known = loaded.get(id);
  if (known) return known.exports;
  const module = { exports: {} };
  loaded.set(id, module);
  const filename = join(__dirname, id);
  // A cached script cannot use `import()`, so it is lent ours.
  compile(filename, bytecodeOf(filename)).runInThisContext()(
    module.exports,
    load,
    module,
    (name: string) => import(name),
  );
  return module.exports;
}

/** For the build. V8 would otherwise leave each function to be compiled at its first call. */
export function precompile(filename: string): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--no-lazy');
  const script = compile(filename);
  // The flags are recorded with the bytecode, and must be those of a normal run.
  setFlagsFromString('--lazy');
  writeFileSync(filename + SUFFIX, script.createCachedData());
}
