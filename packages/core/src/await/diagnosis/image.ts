import { latestEvent } from '../../model/events.js';
import type { Finding } from '../../model/finding.js';
import { describeHint } from '../../model/hint.js';
import { matchesImage } from '../../model/image.js';
import {
  containersOf,
  type KubeEvent,
  lastSeen,
  type Pod,
  type PodTemplate,
  SECRET,
  timeOf,
} from '../../model/kinds.js';
import { isBeingCreated, type PodContainer } from '../../model/pod.js';
import type { Reference } from '../../model/references.js';
import { oneLine } from '../../model/text.js';
import { pullSecretsOf } from '../links/pull-secrets.js';
import { describeNode, type PodContext } from './pod-finding.js';
import { NO_ERROR_SHOWN, readPullError } from './pull-error.js';
import type { PullFault } from './pull-faults.js';
import { OR_GO_BACK, rollbackTargetOf } from './rollback-target.js';

/** An image that a container needs: its own, or that of an image volume. */
interface NeededImage {
  readonly image: string;
  readonly volume?: string;
}

// The waiting reasons and events in this file are those of kubelet `images/types.go` and `images/image_manager.go`.
const PULL_FAILED = /^(ErrImagePull|ImagePullBackOff|RegistryUnavailable|ImageInspectError|SignatureValidationFailed)$/;

/** Explains a container that is waiting for its image. */
export function imageFinding(context: PodContext, container: PodContainer): Finding | undefined {
  const { pod } = context;
  const { name } = container.spec;
  const { reason = '', message = '' } = container.status.state?.waiting ?? {};
  if (isBeingCreated(container.status)) return slowPull(context, container);
  const needed = imageNamedIn(message, pod, container);
  const finding = (fault: PullFault, answer: string): Finding => ({
    reason: fault.reason,
    severity: fault.severity,
    container: name,
    graceKey: `image ${name}`,
    since: timeOf(pod.metadata.creationTimestamp),
    ...withPreviousImage(context, container, needed, answer, fault),
  });

  if (reason === 'InvalidImageName') {
    // A pod's image can be corrected in place, and the status may still be about the old name.
    const refused = /image tag "([^"\\]*)"/.exec(message)?.[1];
    if (refused !== undefined && refused !== needed.image) return undefined;
    return finding({ reason, severity: 'fatal', advice: 'Correct the image name' }, readPullError(message).answer);
  }
  if (reason === 'ErrImageNeverPull') {
    const policy = needed.volume ? 'pullPolicy' : 'imagePullPolicy';
    return finding(
      { reason: 'ImageNeverPull', severity: 'stuck', advice: `Load the image onto the node or change ${policy}` },
      `not on the node, and ${policy} is Never`,
    );
  }
  if (!PULL_FAILED.test(reason)) return undefined;
  // Older kubelets drop the error from the status while they back off.
  const isBare = /^(Back-off pulling image "[^"]*")?$/.test(message);
  const error = isBare ? latestFailure(context, name, needed)?.message : message;
  const { fault, answer } = error === undefined ? NO_ERROR_SHOWN : readPullError(error);
  const note = fault.reason === 'ImageUnauthorized' ? missingPullSecrets(context) : '';
  const attempt = fault.severity === 'stuck' ? latestFailure(context, name, needed) : undefined;
  return { ...finding(fault, answer + note), lacksError: error === undefined, triedAt: attempt && lastSeen(attempt) };
}

/**
 * Which image an error is about. A volume's pull error is reported on the container that mounts it (kubelet
 * `kuberuntime/kuberuntime_manager.go`).
 */
function imageNamedIn(message: string, pod: Pod, { spec: { image = '' } }: PodContainer): NeededImage {
  const isNamed = (reference = ''): boolean =>
    message.includes(`"${reference}"`) ||
    message.split(/[\s"]+/).some((word) => matchesImage(word.replace(/^docker:\/\/|:$/g, ''), reference));
  const volume = pod.spec?.volumes?.find((each) => each.image?.reference && isNamed(each.image.reference));
  return volume && !isNamed(image) ? { image: volume.image?.reference ?? '', volume: volume.name } : { image };
}

/**
 * The latest failed pull of an image. It matches by image first: containers with one image share a back-off, and a
 * volume's events name no container.
 */
function latestFailure(
  { pod, evidence }: PodContext,
  container: string,
  { image, volume }: NeededImage,
): KubeEvent | undefined {
  const failures = evidence.events(pod).list.filter(({ message }) => message?.startsWith('Failed to pull image'));
  return (
    failures.find(({ message }) => message?.startsWith(`Failed to pull image "${image}"`)) ??
    (volume ? undefined : latestEvent(failures, /^Failed$/, undefined, container))
  );
}

const SLOW_PULL_MS = 10_000;
/** Every pod on a new node pulls for a while, so a pod's Normal events are read only after this long. */
const USUAL_CREATION_MS = 60_000;

function slowPull({ pod, evidence, clock }: PodContext, { spec }: PodContainer): Finding | undefined {
  const isOverdue = clock.hasReached(timeOf(pod.metadata.creationTimestamp) + USUAL_CREATION_MS);
  const events = evidence.events(pod, isOverdue ? 'all' : 'usual').list;
  const isPulling = (about: (event: KubeEvent) => boolean | undefined): boolean => {
    const relevant = events.filter(about);
    const pulling = latestEvent(relevant, /^Pulling$/);
    const pulled = latestEvent(relevant, /^(Pulled|Failed)$/);
    if (!pulling || (pulled && lastSeen(pulled) >= lastSeen(pulling))) return false;
    return clock.hasReached(lastSeen(pulling) + SLOW_PULL_MS);
  };
  // Image volumes are pulled before any container, so they are reported on the first container only.
  const volumes = containersOf(pod)[0]?.name === spec.name ? (pod.spec?.volumes ?? []) : [];
  const image = isPulling(({ involvedObject }) => involvedObject.fieldPath?.endsWith(`{${spec.name}}`))
    ? spec.image
    : volumes.find(({ image }) => image && isPulling(({ message }) => message?.includes(`"${image.reference}"`)))?.image
        ?.reference;
  if (!image) return undefined;
  return {
    reason: 'SlowImagePull',
    severity: 'slow',
    container: spec.name,
    message: `${oneLine(image)}: still being pulled`,
    hint: describeHint(pod),
  };
}

/**
 * A note about pull secrets that the kubelet could not find, for when we may not read Secrets. The kubelet reports them
 * in an event, and pulls without them (`kubelet_pods.go`).
 */
function missingPullSecrets({ pod, evidence }: PodContext): string {
  const isRead = ({ ref }: Reference): boolean => evidence.find(SECRET, ref.namespace, ref.name, true) !== undefined;
  if (pullSecretsOf(pod).length > 0 && pullSecretsOf(pod).every(isRead)) return '';
  const names = /\((.*?)\)/.exec(
    latestEvent(evidence.events(pod).list, /^FailedToRetrieveImagePullSecret$/)?.message ?? '',
  )?.[1];
  return names ? `\nThe kubelet could not find the pull secret ${oneLine(names)}.` : '';
}

/** Adds the previous revision's image to the message, and the command that rolls back to it. */
function withPreviousImage(
  { pod, rollout, evidence }: PodContext,
  { spec }: PodContainer,
  { image, volume }: NeededImage,
  answer: string,
  { advice, isOnNode }: PullFault,
): Pick<Finding, 'message' | 'advice' | 'hint'> {
  const message = `${oneLine(image)}${volume ? ` (volume "${volume}")` : ''}: ${answer}`;
  if (isOnNode) return { message, advice, hint: describeNode(pod) };
  const imageIn = (template: PodTemplate | undefined): string | undefined =>
    volume
      ? template?.spec?.volumes?.find(({ name }) => name === volume)?.image?.reference
      : containersOf(template).find(({ name }) => name === spec.name)?.image;
  const { template, undo } = rollbackTargetOf(rollout, evidence) ?? {};
  const before = imageIn(template);
  if (!before || before === image) return { message, advice, hint: describeHint(pod) };
  return {
    message: `${message}\nThe previous revision ran ${oneLine(before)}.`,
    advice: undo ? `${advice}${OR_GO_BACK}` : advice,
    hint: undo ?? describeHint(pod),
  };
}
