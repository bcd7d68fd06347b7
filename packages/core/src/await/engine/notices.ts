import type { KubeObject } from '../../model/object.js';
import { lacksProof } from './policy/proof.js';
import { isGivenUp, type Tracker } from './policy/tracker.js';
import type { Notice } from './source.js';
import type { Target } from './target.js';

/** What the writer must hear of a target's step from one state to the next. */
export function noticesOf(
  key: string,
  { isGate, written }: Target,
  before: Tracker,
  after: Tracker,
): readonly Notice[] {
  const notices: Notice[] = [];
  const isReady = after.standing === 'passing' && !lacksProof(after);
  if (isGate && (isReady || isGivenUp(after))) notices.push({ type: 'decided', key, isReady });
  const [was, is] = [before.seen?.last.metadata ?? written, after.seen?.last.metadata];
  if (written && was && is && versionOf(was) !== versionOf(is)) notices.push({ type: 'rewritten', key });
  return notices;
}

/** Changes with each write, but not with a write of the status alone where there is a generation to tell by. */
function versionOf({
  generation,
  resourceVersion,
}: Pick<KubeObject['metadata'], 'generation' | 'resourceVersion'>): unknown {
  return generation ?? resourceVersion;
}
