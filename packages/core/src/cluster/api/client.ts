import { parseJson } from '../../model/json.js';
import { type AbortScope, scopeOf, sleep } from '../abort.js';
import type { Api, ApiRequest } from '../cluster.js';
import { backoffMs, FinalConnectionError, isTransient, mayHaveTakenEffect, retryAfterMs } from '../retry.js';
import type { HttpResponse } from '../transport/transport.js';
import { type BufferedResponse, isJson, readResponse, truncatedFault } from './answer.js';
import { type ApiCall, isRepeatable, isWatch } from './request.js';
import { type ResponseReader, Sender, type SenderSettings } from './sender.js';

/** A progress bar may never end its line. */
const MAX_LOG_LINE_BYTES = 64 * 1024;

export interface TaggedBody {
  readonly etag: string | undefined;
  readonly body: unknown;
}

export class ApiClient implements Api {
  readonly #settings: SenderSettings;
  readonly #sender: Sender;

  constructor(settings: SenderSettings) {
    this.#settings = settings;
    this.#sender = new Sender(settings);
  }

  json<T>(request: ApiRequest): Promise<T> {
    return this.#retrying(request, async (response) => this.#parse(await readResponse(response)) as T);
  }

  text(request: ApiRequest): Promise<string> {
    return this.#retrying({ accept: '*/*', ...request }, async (response) => (await readResponse(response)).text);
  }

  /** Returns `known` if the server says that it is still current. */
  revalidate(request: ApiRequest, known: TaggedBody | undefined): Promise<TaggedBody> {
    return this.#retrying({ ...request, etag: known?.etag }, async (response) => {
      const answer = await readResponse(response);
      return known && answer.status === 304 ? known : { etag: answer.headers.etag, body: this.#parse(answer) };
    });
  }

  lines(request: ApiRequest): Promise<AsyncIterable<readonly string[]>> {
    const call = { accept: 'application/json, */*', ...request, streams: true };
    return this.#sender.attempt(call, async (response, scope) => this.#split(response, isWatch(request), scope));
  }

  now(): number {
    return this.#sender.clock.now();
  }

  wasReached(): boolean {
    return this.#sender.contact.isMade;
  }

  onThrottling(listener: () => void): () => void {
    this.#sender.throttlingListeners.add(listener);
    return () => this.#sender.throttlingListeners.delete(listener);
  }

  async #retrying<T>(call: ApiCall, read: ResponseReader<T>): Promise<T> {
    let deadline: number | undefined;
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#sender.attempt(call, read);
      } catch (error) {
        deadline ??= performance.now() + this.#settings.limits.outageMs;
        const isSafe = isRepeatable(call) || !mayHaveTakenEffect(error);
        if (call.retry === false || !isTransient(error) || !isSafe || performance.now() >= deadline) throw error;
        const scope = scopeOf(call.signal, call.halted, this.#settings.closed);
        await sleep(retryAfterMs(error) + backoffMs(attempt), scope.signal).finally(scope.release);
      }
    }
  }

  #parse({ status, headers, text }: BufferedResponse): unknown {
    if (status === 204) return undefined;
    try {
      return parseJson(text);
    } catch {
      if (headers['content-type']?.includes('json') || /^\s*(\{|$)/.test(text)) throw truncatedFault();
      throw new FinalConnectionError(
        `${this.#settings.server} did not answer in JSON; check that it is a Kubernetes API server and not a login page`,
      );
    }
  }

  async *#split({ body }: HttpResponse, holdsJson: boolean, scope: AbortScope): AsyncGenerator<readonly string[]> {
    const splitter = new LineSplitter(holdsJson ? undefined : MAX_LOG_LINE_BYTES);
    try {
      for await (const chunk of body) {
        const lines = splitter.push(chunk);
        if (lines.length > 0) yield lines;
      }
      const rest = splitter.rest();
      // A front end may end its answer properly although the one behind it was cut.
      if (rest && holdsJson && !isJson(rest)) throw truncatedFault();
      if (rest) yield [rest];
    } catch (error) {
      throw this.#sender.contact.explain(error, performance.now());
    } finally {
      scope.release();
    }
  }
}

const NEWLINE = 0x0a;

/** Cuts a stream into lines. The pieces of a long line are joined once, when its end arrives. */
export class LineSplitter {
  readonly #maxBytes: number;
  #pieces: Buffer[] = [];
  #heldBytes = 0;

  /** The middle of a line that is longer than `maxBytes` is dropped. */
  constructor(maxBytes = Number.POSITIVE_INFINITY) {
    this.#maxBytes = maxBytes;
  }

  /** The lines that this chunk completes. */
  push(chunk: Buffer): string[] {
    const end = chunk.lastIndexOf(NEWLINE);
    if (end < 0) {
      if (this.#heldBytes < this.#maxBytes) this.#pieces.push(chunk);
      this.#heldBytes += chunk.length;
      return [];
    }
    const whole = Buffer.concat([...this.#pieces, chunk.subarray(0, end)]);
    this.#pieces = [chunk.subarray(end + 1)];
    this.#heldBytes = chunk.length - end - 1;
    return whole.toString().split('\n');
  }

  /** What follows the last line break. */
  rest(): string {
    return Buffer.concat(this.#pieces).toString();
  }
}
