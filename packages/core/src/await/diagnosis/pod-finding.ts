import type { Finding } from '../../model/finding.js';
import { sentenceOf } from '../../model/text.js';

/** A finding about one pod, before the pods that share it are grouped. */
export interface PodFinding extends Finding {
  /** It tells how a run of a container ended. */
  readonly isCrash?: boolean;
  /** The pod may have got past this unseen, so it counts as `slow` unless another pod confirms it. */
  readonly isUnconfirmed?: boolean;
  /** It was found beside another cause, and is left out if the cluster has reported it too. */
  readonly isAside?: boolean;
  /** Logs are read for one pod of each cause, so they are asked for only after grouping. */
  readonly readLogs?: () => readonly string[] | undefined;
}

/** What lies one step beyond a finding. */
export type Link = Pick<Finding, 'message' | 'advice' | 'hint' | 'path'>;

/** The link's message follows the finding's, and its next step takes the place of that. */
export function withLink(finding: PodFinding, link: Link | undefined): PodFinding {
  if (!link) return finding;
  const { advice = finding.advice, hint = finding.hint, path = finding.path } = link;
  return { ...finding, message: `${finding.message}\n${sentenceOf(link.message)}`, advice, hint, path };
}
