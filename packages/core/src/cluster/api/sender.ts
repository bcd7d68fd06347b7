import { hasStatus } from '../../model/errors.js';
import { type AbortScope, isReasonOf, MAX_TIMER_MS, onAbort, scopeOf, unlessAborted } from '../abort.js';
import type { Credential, Credentials } from '../credentials/credentials.js';
import { FinalConnectionError, mayHaveTakenEffect, retryAfterMs } from '../retry.js';
import { NetworkFault, silenceFault } from '../transport/fault.js';
import { createTransport } from '../transport/pool.js';
import type { HttpResponse, Route, Transport } from '../transport/transport.js';
import {
  apiErrorOf,
  hasAuditId,
  isFrontEnd404,
  isTruncatedError,
  readResponse,
  truncatedFault,
  warningsOf,
} from './answer.js';
import { FirstContact } from './first-contact.js';
import { type ApiCall, pathAndQueryOf, type RequestSettings, toHttpRequest } from './request.js';
import { Throttle } from './throttle.js';

export interface SenderSettings extends RequestSettings {
  readonly route: Route;
  readonly credentials: Credentials;
  readonly closed: AbortSignal;
  readonly requestTimeoutMs?: number;
  readonly onRequest?: (line: string) => void;
}

/** Turns a successful response into a result. For a call that streams, it must release the scope in the end. */
export type ResponseReader<T> = (response: HttpResponse, scope: AbortScope) => Promise<T>;

/** After this many 429s, our other requests are not the cause, and the request backs off as after any error. */
const MAX_REQUEUES = 5;

/** Makes single attempts, and tracks what they show of the server: its clock, its load and whether it has answered. */
export class Sender {
  readonly clock = new ServerClock();
  readonly contact: FirstContact;
  readonly throttlingListeners = new Set<() => void>();
  readonly #settings: SenderSettings;
  readonly #throttle = new Throttle();
  readonly #transports = new Map<string | undefined, Transport>();
  readonly #silencesByPath = new Map<string, number>();
  #hasSeenAuditId = false;
  #hasSucceeded = false;

  constructor(settings: SenderSettings) {
    const { server, limits, requestTimeoutMs } = settings;
    this.#settings = settings;
    onAbort(settings.closed, () => this.#throttle.close());
    this.contact = new FirstContact(server, Math.min(limits.firstAnswerMs, requestTimeoutMs || Infinity));
  }

  /** One attempt. It is repeated only with a renewed credential, or after a 429 that our own other requests caused. */
  async attempt<T>(call: ApiCall, read: ResponseReader<T>): Promise<T> {
    const { credentials, closed } = this.#settings;
    for (let renewed = false, requeues = 0; ; ) {
      const scope = scopeOf(call.signal, closed);
      const credential = await this.#waitToSend(call, scope).catch((error: unknown) => {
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
        else if (this.#onThrottled(error) && ++requeues <= MAX_REQUEUES) continue;
        if (mayHaveTakenEffect(error) && !isReasonOf(call.halted, error)) call.onDoubt?.();
        if (renewed || !hasStatus(error, 401) || !credentials.reject(credential))
          throw this.contact.explain(error, performance.now());
        renewed = true;
      }
    }
  }

  /** Waits until the request may be sent, and gives the credential to send it with. */
  async #waitToSend({ halted }: ApiCall, { signal }: AbortScope): Promise<Credential> {
    for (const each of [signal, halted]) each?.throwIfAborted();
    const credential = await unlessAborted(unlessAborted(this.#settings.credentials.get(), signal), halted);
    await this.#throttle.enter(signal, halted);
    return credential;
  }

  #onThrottled(error: unknown): boolean {
    for (const listener of this.throttlingListeners) listener();
    return this.#throttle.refused(retryAfterMs(error));
  }

  async #exchange<T>(call: ApiCall, credential: Credential, scope: AbortScope, read: ResponseReader<T>): Promise<T> {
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
        const answer = await readResponse(response);
        if (isTruncatedError(answer)) throw truncatedFault();
        if (isFrontEnd404(answer)) this.#checkFrontEnd404();
        throw apiErrorOf(answer, server, credentials.advice);
      }
      const result = await read(response, scope);
      this.#hasSucceeded = true;
      this.#silencesByPath.delete(call.path);
      return result;
    } catch (error) {
      if (error instanceof NetworkFault) {
        outcome = `failed (${error.message})`;
        if (error.kind === 'silent')
          this.#silencesByPath.set(call.path, (this.#silencesByPath.get(call.path) ?? 0) + 1);
      }
      scope.abort(error);
      throw error;
    } finally {
      stopTimers();
      const ms = Math.round(performance.now() - started);
      onRequest?.(`${call.method ?? 'GET'} ${server}${pathAndQueryOf(call)} ${outcome} in ${ms}ms`);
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
    call: ApiCall,
    { authorization }: Credential,
    signal: AbortSignal,
  ): Promise<HttpResponse> {
    const request = toHttpRequest(call, this.#settings, this.#silencesByPath.get(call.path) ?? 0);
    const headers = authorization ? { ...request.headers, authorization } : request.headers;
    const response = await transport.send({ ...request, headers, signal, halted: call.halted });
    this.contact.observe(response.status);
    this.#hasSeenAuditId ||= hasAuditId(response.headers);
    if (response.status < 502) this.clock.observe(response.headers.date);
    return response;
  }

  /** Throws for a 404 without an Audit-Id, unless requests have succeeded through a front end that strips that header. */
  #checkFrontEnd404(): void {
    if (this.#hasSeenAuditId) throw new NetworkFault('absent', 'a front end answered 404 for it');
    if (this.#hasSucceeded) return;
    throw new FinalConnectionError(
      `${this.#settings.server} answered 404, and not as a Kubernetes API server would; check the server's URL`,
    );
  }

  /** Aborts the scope when the attempt has had its time. Returns the function that stops the timers and any probe. */
  #startTimers(credential: Credential, scope: AbortScope): () => void {
    const { requestTimeoutMs, closed } = this.#settings;
    const { contact } = this;
    const timeoutMs = Math.min(requestTimeoutMs ?? 0, MAX_TIMER_MS);
    const timeout = timeoutMs ? setTimeout(() => scope.abort(silenceFault(timeoutMs)), timeoutMs) : undefined;
    if (contact.isMade) return () => clearTimeout(timeout);

    const firstAnswerTimeout = setTimeout(() => {
      if (!contact.isMade) scope.abort(silenceFault(contact.limitMs));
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
      await readResponse(await this.#send(transport, { path: '/version' }, credential, signal));
    } catch {
      // The request that is waiting reports the failure.
    }
  }
}

/** The server's time, from `Date` headers. Each is rounded down and took time to arrive, so the latest time is the most exact. */
export class ServerClock {
  readonly #elapsed: () => number;
  #offset: number | undefined;

  constructor(elapsed: () => number = () => performance.now()) {
    this.#elapsed = elapsed;
  }

  observe(date: string | undefined): void {
    const offset = Date.parse(date ?? '') - this.#elapsed();
    if (offset > (this.#offset ?? -Infinity)) this.#offset = offset;
  }

  now(): number {
    return this.#offset === undefined ? Date.now() : Math.floor(this.#offset + this.#elapsed());
  }
}
