import type { Api } from '../../cluster/cluster.js';
import { ApiError } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import { oneLine } from '../../model/text.js';

/** The user as the server knows them. The review stores nothing, and by default everyone may ask for it. */
export async function userOf(api: Api, signal: AbortSignal | undefined): Promise<string> {
  const review = await api
    .json({
      method: 'POST',
      path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
      body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' },
      signal,
    })
    .catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
    });
  return oneLine(String(valueAt(review, 'status', 'userInfo', 'username') ?? 'unknown'), 200);
}
