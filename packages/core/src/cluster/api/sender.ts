import { hasStatus } from '../../model/errors.js';
import { isReasonOf, MAX_TIMER_MS, onAbort, type Scope, scopeOf, unlessAborted } from '../abort.js';
import type { Credential, Credentials } from '../credentials/credentials.js';
import { FinalConnectionError, mayHaveTakenEffect, retryAfterMs } from '../retry.js';
import { NetworkFault, silence } from '../transport/fault.js';
import { createTransport } from '../transport/pool.js';
import type { HttpResponse, Route, Transport } from '../transport/transport.js';
import { cutShort, errorOf, isHalfRefusal, isMarked, isStray404, readAnswer, warningsOf } from './answer.js';
import { FirstContact } from './first-contact.js';
import { type Call, type RequestSettings, targetOf, toHttp } from './request.js';
import { ServerClock } from './server-clock.js';
import { Throttle } from './throttle.js';

export interface SenderSettings extends RequestSettings {
  readonly route: Route;
  readonly credentials: Credentials;
  readonly closed: AbortSignal;
  readonly requestTimeoutMs?: number;
  readonly onRequest?: (line: string) => void;
}

/** Turns a successful response into a result. For a call that streams, it must release the scope in the end. */
export type Reader<T> = (response: HttpResponse, scope: Scope) => Promise<T>;

/** A request that is refused more often than this is refused for its own sake, and backs off like any other. */
const MAX_REQUEUES = 5;

/** Makes single attempts, and keeps what they reveal about the server: its clock, its load and that it exists. */
export class Sender {
  readonly clock = new ServerClock();
  readonly contact: FirstContact;
  readonly throttlingListeners = new Set<() => void>();
  readonly #settings: SenderSettings;
  readonly #throttle = new Throttle();
  readonly #transports = new Map<string | undefined, Transport>();
  readonly #silences = new Map<string, number>();
  #marksAnswers = false;
  #hasSucceeded = false;

  constructor(settings: SenderSettings) {
    const { server, limits, requestTimeoutMs } = settings;
    this.#settings = settings;
    onAbort(settings.closed, () => this.#throttle.close());
    this.contact = new FirstContact(server, Math.min(limits.firstAnswerMs, requestTimeoutMs || Infinity));
  }

  /** One attempt. It is repeated only to present a renewed credential, or where our own requests crowded it out. */
  async attempt<T>(call: Call, read: Reader<T>): Promise<T> {
    const { credentials, closed } = this.#settings;
    for (let renewed = false, requeues = 0; ; ) {
      const scope = scopeOf(call.signal, closed);
      const credential = await this.#turn(call, scope).catch((error: unknown) => {
        scope.release();
        throw this.contact.explain(error, performance.now());
      });
      try {
        const result = await this.#exchange(call, credential, scope, read);
        this.#throttle.leave({ succeeded: true });
        if (!call.streams) scope.release();
        return result;
      } catch (error) {
        scope.release();
        if (!hasStatus(error, 429)) this.#throttle.leave({ succeeded: false });
        else if (this.#throttled(error) && ++requeues <= MAX_REQUEUES) continue;
        if (mayHaveTakenEffect(error) && !isReasonOf(call.halted, error)) call.onDoubt?.();
        if (renewed || !hasStatus(error, 401) || !credentials.reject(credential))
          throw this.contact.explain(error, performance.now());
        renewed = true;
      }
    }
  }

  /** Waits until the request may be sent, and gives the credential to send it with. */
  async #turn({ halted }: Call, { signal }: Scope): Promise<Credential> {
    for (const each of [signal, halted]) each?.throwIfAborted();
    const credential = await unlessAborted(unlessAborted(this.#settings.credentials.get(), signal), halted);
    await this.#throttle.enter(signal, halted);
    return credential;
  }

  #throttled(error: unknown): boolean {
    for (const listener of this.throttlingListeners) listener();
    return this.#throttle.refused(retryAfterMs(error));
  }

  async #exchange<T>(call: Call, credential: Credential, scope: Scope, read: Reader<T>): Promise<T> {
    const { server, credentials, onRequest } = this.#settings;
    const started = performance.now();
    const stopTimers = this.#startTimers(credential, scope);
    let outcome = 'abandoned';
    try {
      const response = await this.#send(this.#transportFor(credential), call, credential, scope.signal);
      const { status, headers } = response;
      outcome = String(status);
      if (call.onWarning) for (const text of warningsOf(headers)) call.onWarning(text);
      if (status >= 300 && !(status === 304 && call.etag)) {
        const answer = await readAnswer(response);
        if (isHalfRefusal(answer)) throw cutShort();
        if (isStray404(answer)) this.#distrust404();
        throw errorOf(answer, server, credentials.advice);
      }
      const result = await read(response, scope);
      this.#hasSucceeded = true;
      this.#silences.delete(call.path);
      return result;
    } catch (error) {
      if (error instanceof NetworkFault) {
        outcome = `failed (${error.message})`;
        if (error.kind === 'silent') this.#silences.set(call.path, (this.#silences.get(call.path) ?? 0) + 1);
      }
      scope.abort(error);
      throw error;
    } finally {
      stopTimers();
      const ms = Math.round(performance.now() - started);
      onRequest?.(`${call.method ?? 'GET'} ${server}${targetOf(call)} ${outcome} in ${ms}ms`);
    }
  }

  /** A client certificate belongs to the connection, so a new certificate needs new connections. */
  #transportFor({ certificate }: Credential): Transport {
    const { route, limits, closed } = this.#settings;
    const transport = this.#transports.get(certificate?.cert) ?? createTransport(route, certificate, limits, closed);
    this.#transports.set(certificate?.cert, transport);
    return transport;
  }

  async #send(
    transport: Transport,
    call: Call,
    { authorization }: Credential,
    signal: AbortSignal,
  ): Promise<HttpResponse> {
    const request = toHttp(call, this.#settings, this.#silences.get(call.path) ?? 0);
    const headers = authorization ? { ...request.headers, authorization } : request.headers;
    const response = await transport.send({ ...request, headers, signal, halted: call.halted });
    this.contact.observe(response.status);
    this.#marksAnswers ||= isMarked(response.headers);
    if (response.status < 502) this.clock.observe(response.headers.date);
    return response;
  }

  /** Returns only where the API server is known to be there, and its mark never gets through. */
  #distrust404(): void {
    if (this.#marksAnswers) throw new NetworkFault('absent', 'a front end answered 404 for it');
    if (this.#hasSucceeded) return;
    throw new FinalConnectionError(
      `${this.#settings.server} answered 404, and not as a Kubernetes API server would; check the server's URL`,
    );
  }

  /** Aborts the scope when the attempt has had its time. Returns the function that stops the timers and any probe. */
  #startTimers(credential: Credential, scope: Scope): () => void {
    const { requestTimeoutMs, closed } = this.#settings;
    const { contact } = this;
    const timeoutMs = Math.min(requestTimeoutMs ?? 0, MAX_TIMER_MS);
    const timeout = timeoutMs ? setTimeout(() => scope.abort(silence(timeoutMs)), timeoutMs) : undefined;
    if (contact.isMade) return () => clearTimeout(timeout);

    const firstAnswerTimeout = setTimeout(() => {
      if (!contact.isMade) scope.abort(silence(contact.limitMs));
    }, contact.begin(performance.now()));
    const probes = scopeOf(closed);
    const probeTimer = setInterval(() => {
      if (contact.claimProbe(performance.now())) void this.#probe(credential, probes.signal);
    }, contact.probeIntervalMs);
    return () => {
      clearTimeout(timeout);
      clearTimeout(firstAnswerTimeout);
      clearInterval(probeTimer);
      probes.abort(new Error('the probe is no longer needed'));
      probes.release();
    };
  }

  /**
   * Asks for something trivial on a new connection, which lasts until `signal` aborts. The first request may only be
   * slow, as behind a slow webhook, or its connection may be dead. If the probe is answered, the cluster is there, and
   * that request is timed and retried like any other.
   */
  async #probe(credential: Credential, signal: AbortSignal): Promise<void> {
    const { route, limits } = this.#settings;
    const transport = createTransport(route, credential.certificate, limits, signal);
    try {
      await readAnswer(await this.#send(transport, { path: '/version' }, credential, signal));
    } catch {
      // The request that is waiting reports the failure.
    }
  }
}
