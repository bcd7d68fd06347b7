import type { Finding } from '../model/finding.js';
import { containersOf, lastSeen, timeOf } from '../model/kinds.js';
import { labelOf } from '../model/object.js';
import type { PodContainer } from '../model/pod.js';
import { kubectl, oneLine } from '../model/text.js';
import { describePod, latest, type Subject } from './subject.js';

type PullFault = Pick<Finding, 'reason' | 'severity' | 'advice'> & { readonly pattern: RegExp };

// In order: a token server's 503 also says "failed to authorize", and a missing platform also says "not found".
const PULL_FAULTS: readonly PullFault[] = [
  {
    reason: 'WrongArchitecture',
    severity: 'stuck',
    pattern: /no match for platform|no matching manifest|no image found in (manifest list|image index)/i,
    advice: "Build the image for the node's platform",
  },
  {
    reason: 'ImageRateLimited',
    severity: 'slow',
    pattern: /\b429\b|too ?many ?requests|rate limit|QPS exceeded/i,
    advice: 'Pull with credentials or through a mirror',
  },
  {
    reason: 'RegistryUnreachable',
    severity: 'slow',
    pattern:
      /\b5\d\d [A-Z]|status(?: code)?:? 5\d\d|dial (tcp|udp)|no such host|[tT]imeout|network is unreachable|deadline exceeded|connection (refused|reset)|x509|tls:|\bEOF\b|HTTP response to HTTPS/,
    advice: 'Check that the node can reach the registry',
  },
  {
    reason: 'ImageUnauthorized',
    severity: 'stuck',
    pattern:
      /\b40[13]\b|unauthorized|forbidden|access denied|resource is denied|\bdenied:|no basic auth|authentication required|insufficient_scope/i,
    advice: "Check the image name and the pod's imagePullSecrets",
  },
  {
    reason: 'ImageNotFound',
    severity: 'stuck',
    pattern: /(?<!credentials |file )not found|\b404\b|(manifest|name)[ _]unknown|was deleted or has expired/i,
    advice: 'Check the tag',
  },
];

const WRAPPERS =
  /(Back-off pulling image|Failed to pull image|failed to pull and unpack image|failed to resolve (reference|image)|Failed to apply default image tag|couldn't parse image (name|reference))( "[^"]*")?: |ErrImagePull: |rpc error: code = \w+ desc = |Error response from daemon: /g;

/** Classifies a runtime's pull error, and cuts it to the registry's answer. */
function readPullError(text: string): { fault: PullFault | undefined; answer: string } {
  const answer = oneLine(text.replace(WRAPPERS, ''))
    .replace(/^\S+[/:@]\S+: (?=not found)/, '')
    .replace(/^.*(?:status code \[[^\]]*\]|unexpected status(?: code| from \w+ request to)? \S+): (?=\d{3} )/, '');
  // Names and addresses are the user's to choose, so a tag such as "401" must not decide.
  const words = answer.replace(/(?<=reading manifest |denied for |Tag )\S+|"[^"]*"|\S*[/@]\S*|\S+:\w\S*/g, ' ');
  return { fault: PULL_FAULTS.find(({ pattern }) => pattern.test(words)), answer };
}

const SLOW_PULL_MS = 10_000;
/** In a rollout to fresh nodes every pod pulls for a while, which is no reason to read each one's events. */
const USUAL_CREATION_MS = 60_000;

export function imageFinding(subject: Subject, container: PodContainer): Finding | undefined {
  const { name } = container.spec;
  const image = oneLine(container.spec.image ?? '');
  const { reason = '', message = '' } = container.status.state?.waiting ?? {};
  const finding = (fault: Omit<PullFault, 'pattern'>, answer: string): Finding => ({
    reason: fault.reason,
    severity: fault.severity,
    container: name,
    clock: `image ${name}`,
    since: timeOf(subject.pod.metadata.creationTimestamp),
    ...withWayBack(subject, container, `${image}: ${answer}`, fault.advice),
  });

  if (reason === 'InvalidImageName') {
    return finding({ reason, severity: 'fatal', advice: 'Correct the image name' }, readPullError(message).answer);
  }
  if (reason === 'ErrImageNeverPull') {
    const advice = 'Load the image onto the node or change imagePullPolicy';
    return finding(
      { reason: 'ImageNeverPull', severity: 'stuck', advice },
      'not on the node, and imagePullPolicy is Never',
    );
  }
  if (
    /^(ErrImagePull|ImagePullBackOff|RegistryUnavailable|ImageInspectError|SignatureValidationFailed)$/.test(reason)
  ) {
    // Older kubelets drop the error from the status while they back off.
    const isBare = /^(Back-off pulling image "[^"]*")?$/.test(message);
    const error = isBare
      ? latest(subject.evidence.events(subject.pod), /^Failed$/, /^Failed to pull image/, name)?.message
      : message;
    const { fault, answer } = readPullError(error ?? 'the pull failed, and the kubelet is backing off');
    const unknown = {
      reason: 'ImagePullFailed',
      severity: 'slow',
      advice: 'Check the image name and the registry',
    } as const;
    const aside = fault?.reason === 'ImageUnauthorized' ? missingPullSecrets(subject) : '';
    return { ...finding(fault ?? unknown, answer + aside), isVague: error === undefined };
  }
  return reason === 'ContainerCreating' || reason === 'PodInitializing' ? slowPull(subject, name, image) : undefined;
}

function slowPull(
  { pod, evidence, clock }: Subject,
  container: string,
  image: string | undefined,
): Finding | undefined {
  const isOverdue = clock.hasReached(timeOf(pod.metadata.creationTimestamp) + USUAL_CREATION_MS);
  const events = isOverdue ? evidence.allEvents(pod) : evidence.events(pod);
  const [pulling, pulled] = [/^Pulling$/, /^(Pulled|Failed)$/].map((each) =>
    latest(events, each, undefined, container),
  );
  if (!pulling || (pulled && lastSeen(pulled) >= lastSeen(pulling))) return undefined;
  if (!clock.hasReached(lastSeen(pulling) + SLOW_PULL_MS)) return undefined;
  return {
    reason: 'SlowImagePull',
    severity: 'slow',
    container,
    message: `${image}: still being pulled`,
    hint: describePod(pod),
  };
}

/** The kubelet pulls on without a Secret that it cannot find, and says so only in an event of its own. */
function missingPullSecrets({ pod, evidence }: Subject): string {
  const names = /\((.*?)\)/.exec(latest(evidence.events(pod), /^FailedToRetrieveImagePullSecret$/)?.message ?? '')?.[1];
  return names ? `\nThe kubelet could not find the pull secret ${oneLine(names)}.` : '';
}

/** Adds the image that worked before, and the command that returns to it. */
function withWayBack(
  { pod, rollout }: Subject,
  { spec }: PodContainer,
  message: string,
  advice = '',
): Pick<Finding, 'message' | 'advice' | 'hint'> {
  const before = containersOf(rollout.previous?.()).find(({ name }) => name === spec.name)?.image;
  if (!before || before === spec.image) return { message, advice, hint: describePod(pod) };
  const { kind, metadata } = rollout.workload;
  const target = rollout.undoTo ? [`--to-revision=${rollout.undoTo}`] : [];
  return {
    message: `${message}\nThe previous revision ran ${oneLine(before)}.`,
    advice: `${advice}, or go back`,
    hint: kubectl(metadata.namespace, 'rollout', 'undo', labelOf({ kind, name: metadata.name }), ...target),
  };
}
