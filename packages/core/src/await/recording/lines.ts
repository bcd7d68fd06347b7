import { createReadStream, statSync } from 'node:fs';
import { addAbortSignal, type Readable } from 'node:stream';
import { COMMA, countOf, LINE_FEED, OPEN_BRACE, OPEN_BRACKET } from '../../manifest/bytes.js';
import { isHeapFull } from '../../manifest/heap.js';
import { MIB, tooMuchMemory } from '../../manifest/limits.js';
import { InputError } from '../../model/errors.js';
import type { Place } from '../../model/object.js';

/** One line may list all the pods of a large cluster. */
const MAX_LINE_MIB = 256;
/** A pipe cannot be read again, so its content is kept in memory, outside the heap. */
const MAX_PIPED_MIB = 512;
const BYTES_PER_VALUE = 64;

export const MEMORY_REMEDY = { remedy: 'replay only the lines before this one' };

/** The lines of a file, or of standard input for `-`. They can be iterated again; `signal` aborts only the first pass. */
export function linesOf(file: string, signal?: AbortSignal): AsyncIterable<string> {
  let readAgain: (() => AsyncIterable<Buffer> | Iterable<Buffer>) | undefined;
  let line = 1;

  async function* readFirst(): AsyncGenerator<Buffer> {
    const stoppable = (stream: Readable): Readable => (signal ? addAbortSignal(signal, stream) : stream);
    const stats = file === '-' ? undefined : statSync(file);
    if (stats?.isFile() && stats.size > 0) {
      // If the run is still recording, the lines that it adds from now on are left out.
      const open = (): Readable => createReadStream(file, { start: 0, end: stats.size - 1 });
      readAgain = open;
      return yield* stoppable(open());
    }
    const kept: Buffer[] = [];
    readAgain = () => kept;
    let size = 0;
    for await (const chunk of stoppable(stats ? createReadStream(file) : process.stdin) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > MAX_PIPED_MIB * MIB) {
        const message = `a recording from a pipe may hold ${MAX_PIPED_MIB} MiB. Save it to a file, and replay that.`;
        throw new InputError(message, { file, line });
      }
      kept.push(chunk);
      yield chunk;
    }
  }

  return {
    async *[Symbol.asyncIterator]() {
      let pieces: Buffer[] = [];
      let length = 0;
      line = 1;
      try {
        for await (const chunk of readAgain?.() ?? readFirst()) {
          let start = 0;
          for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start), line++) {
            if (length === 0) yield chunk.toString('utf8', start, end);
            else yield textOf([...pieces, chunk.subarray(0, end)], { file, line });
            pieces = [];
            length = 0;
            start = end + 1;
          }
          pieces.push(chunk.subarray(start));
          length += chunk.length - start;
          if (length > MAX_LINE_MIB * MIB) {
            const message = `this line is longer than ${MAX_LINE_MIB} MiB. Check that --record wrote this file.`;
            throw new InputError(message, { file, line });
          }
        }
        if (length > 0) yield textOf(pieces, { file, line });
      } catch (error) {
        if (!(error instanceof Error && 'syscall' in error && 'code' in error)) throw error;
        throw new InputError(`cannot read ${file} (${error.code}). Check the path.`);
      }
    },
  };
}

/** Refuses a long line that would not fit in the heap once it is parsed. */
function textOf(pieces: readonly Buffer[], place: Place): string {
  const bytes = Buffer.concat(pieces);
  if (bytes.length > MIB) {
    const values = countOf(COMMA, bytes) + countOf(OPEN_BRACE, bytes) + countOf(OPEN_BRACKET, bytes);
    if (isHeapFull(3 * bytes.length + values * BYTES_PER_VALUE)) throw tooMuchMemory(place, MEMORY_REMEDY);
  }
  return bytes.toString();
}
