import { execFile } from 'node:child_process';
import { InputError } from '../model/errors.js';
import { MANIFEST_LIMITS, tooManyBytes } from './limits.js';
import type { ManifestSource } from './source.js';

interface KustomizeOptions {
  readonly signal?: AbortSignal;
  readonly onWarning?: (message: string) => void;
}

const BUILDERS = [
  ['kubectl', 'kustomize'],
  ['kustomize', 'build'],
] as const;

/** Where kustomize starts to quote its input: a list, a map, a backquoted value, or what follows "literal source". */
const QUOTATION = /(?<=literal source) |[[{`]/;

/** Renders a kustomization with the first builder that is installed. Line numbers refer to its output. */
export async function buildKustomization(
  directory: string,
  { signal, onWarning }: KustomizeOptions,
): Promise<ManifestSource> {
  const target = directory.startsWith('-') ? `./${directory}` : directory;
  for (const [program, verb] of BUILDERS) {
    const file = `<${program} ${verb} ${withoutSecrets(directory)}>`;
    const { error, stdout, stderr } = await run(program, [verb, target], signal);
    signal?.throwIfAborted();
    if (error?.code === 'ENOENT') continue;
    if (error?.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') throw tooManyBytes(file, MANIFEST_LIMITS);
    const messages = withoutSecrets(stderr.toString().trim());
    if (error)
      throw new InputError(`${file} failed: ${reasonFrom(messages) || (error.signal ?? `code ${error.code}`)}`);
    for (const line of messages.split(/\r?\n/)) if (line) onWarning?.(`${file}: ${line.replace(/^# Warning: /, '')}`);
    return { file, content: stdout };
  }
  throw new InputError('-k needs kubectl or kustomize on the PATH; install one, or pass rendered manifests with -f');
}

interface ProgramResult {
  readonly error: { readonly code?: string | number | null; readonly signal?: string | null } | null;
  readonly stdout: Buffer;
  readonly stderr: Buffer;
}

function run(program: string, args: readonly string[], signal: AbortSignal | undefined): Promise<ProgramResult> {
  const options = { encoding: 'buffer', maxBuffer: MANIFEST_LIMITS.bytes, signal, windowsHide: true } as const;
  return new Promise((resolve) => {
    execFile(program, args, options, (error, stdout, stderr) => resolve({ error, stdout, stderr })).stdin?.end();
  });
}

/** A remote base may carry a token in its URL. */
function withoutSecrets(text: string): string {
  return text.replace(/(:\/\/)[^\s/]*@/g, '$1').replace(/(:\/\/[^\s?]*)\?[^\s'"]*/g, '$1');
}

/** kustomize quotes a generator's literals, and prints whole objects and patches, any of which may be secret. */
function reasonFrom(stderr: string): string {
  const lines = stderr.split(/\r?\n/).filter((line) => !line.startsWith('# Warning'));
  const reason = (lines[0] ?? '').replace(/^error: /i, '');
  const quoted = reason.search(QUOTATION);
  if (quoted < 0 && lines.length <= 1) return reason;
  return `${quoted < 0 ? reason : reason.slice(0, quoted).trimEnd()} … (run it yourself for the rest, which may quote a Secret)`;
}
