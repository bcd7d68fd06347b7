const NEWLINE = 0x0a;

/** Cuts a stream into lines. The pieces of a long line are joined once, when its end arrives. */
export class LineSplitter {
  #pieces: Buffer[] = [];

  /** The lines that this chunk completes. */
  push(chunk: Buffer): string[] {
    const end = chunk.lastIndexOf(NEWLINE);
    if (end < 0) {
      this.#pieces.push(chunk);
      return [];
    }
    const whole = Buffer.concat([...this.#pieces, chunk.subarray(0, end)]);
    this.#pieces = [chunk.subarray(end + 1)];
    return whole.toString().split('\n');
  }

  /** What follows the last line break. */
  rest(): string {
    return Buffer.concat(this.#pieces).toString();
  }
}
