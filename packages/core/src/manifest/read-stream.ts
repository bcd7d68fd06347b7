import { type Allowance, tooManyBytes } from './limits.js';

/** Reads a whole stream, unless it exceeds the allowance. An abort ends the wait even if the stream stays silent. */
export async function readStream(
  stream: AsyncIterable<Uint8Array>,
  file: string,
  { bytesLeft, limits }: Allowance,
  signal: AbortSignal | undefined,
): Promise<Uint8Array> {
  signal?.throwIfAborted();
  const read = async (): Promise<Uint8Array> => {
    const parts: Uint8Array[] = [];
    let size = 0;
    for await (const part of stream) {
      signal?.throwIfAborted();
      size += part.length;
      if (size > bytesLeft) throw tooManyBytes(file, limits);
      parts.push(part);
    }
    return Buffer.concat(parts);
  };
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener('abort', abort, { once: true });
    read()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener('abort', abort));
  });
}
