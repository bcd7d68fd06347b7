import type { Api, ApiRequest } from './cluster.js';

/** The same API, with another way to make JSON requests. */
export function withJson(api: Api, json: Api['json']): Api {
  return {
    json,
    text: (request) => api.text(request),
    lines: (request) => api.lines(request),
    now: () => api.now(),
    wasReached: () => api.wasReached(),
    onThrottling: (listener) => api.onThrottling(listener),
  };
}

/** A review of who the user is, or of what they may do, is a POST that stores nothing. */
export function isWrite({ method = 'GET', path, query }: ApiRequest): boolean {
  return method !== 'GET' && !query?.dryRun && !/^\/apis\/auth(oriz|entic)ation\.k8s\.io\//.test(path);
}
