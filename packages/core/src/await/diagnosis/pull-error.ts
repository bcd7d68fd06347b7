import { oneLine } from '../../model/text.js';
import { type PullFault, pullFaultOf, UNRECOGNISED } from './pull-faults.js';

interface PullError {
  readonly fault: PullFault;
  /** The error, without the kubelet's and the runtime's wrapping. */
  readonly answer: string;
}

export const NO_ERROR_SHOWN: PullError = {
  fault: UNRECOGNISED,
  answer: 'the pull failed, and the kubelet is backing off',
};

// kubelet `images/image_manager.go`
const KUBELET_WRAPPERS =
  /^((Back-off pulling image|Failed to (pull|inspect) image|Failed to apply default image tag|couldn't parse image (name|reference)) "[^"]*": |ErrImagePull: |(SignatureValidationFailed|RegistryUnavailable): (?=image pull failed)|image pull failed for \S+ because )+/;

// gRPC; containerd `client/pull.go`, `internal/cri/server/images/image_pull.go`; CRI-O `internal/storage/image.go`
const RUNTIME_WRAPPERS =
  /(failed to pull and unpack image|failed to resolve (reference|image))( "[^"]*")?: |rpc error: code = \w+ desc = |Error response from daemon: |unable to pull image( or OCI artifact: pull image err)?: /g;

/**
 * Matches the comma between two joined errors. It must be followed by the start of a runtime's error, unlike a comma
 * within one.
 */
const BETWEEN_ATTEMPTS =
  /, (?=rpc error: |failed to (?:pull and unpack|resolve) |Error response from daemon|unable to pull image|(?:initializing|copying|reading|pinging) \w+ |Source image rejected|RegistryUnavailable|SignatureValidationFailed|context (?:canceled|deadline))/;

/** Classifies the kubelet's message for a failed pull. */
export function readPullError(text: string): PullError {
  const error = oneLine(text, Number.POSITIVE_INFINITY).replace(KUBELET_WRAPPERS, '');
  // The kubelet tries each credential and joins the errors (`kuberuntime/kuberuntime_image.go`).
  const joined = /^\[(.*)\]$/.exec(error)?.[1];
  if (!joined) return readAttempt(error);
  const attempts = joined.split(BETWEEN_ATTEMPTS).map(readAttempt);
  // Ignore a rejected credential if another credential got further.
  const authorized = attempts.filter(({ fault }) => fault.reason !== 'ImageUnauthorized');
  return authorized.find(isTransient) ?? authorized[0] ?? attempts[0] ?? readAttempt(joined);
}

function readAttempt(text: string): PullError {
  // CRI-O tries again for an artifact, and appends that error too (`internal/storage/image.go`).
  const [asImage = '', asArtifact] = text.split('; artifact err: ');
  const error = asArtifact && /operation on artifact/.test(asImage) ? asArtifact : asImage;
  // containers/image `docker/docker_image_src.go`
  const [, mirrors, primary] = /\(Mirrors also failed: \[(.*)\]\): (.*)/.exec(error) ?? [];
  if (!mirrors || !primary) return classify(error);
  const registryError = classify(primary);
  const mirrorErrors = mirrors.split('] [').map(classify);
  if (registryError.fault.reason === 'ImageNotFound' || isTransient(registryError)) return registryError;
  // A cluster that may only use mirrors blocks the registry itself, so the mirror's error is the useful one.
  return mirrorErrors.find(isTransient) ?? ((/is blocked in/.test(primary) && mirrorErrors[0]) || registryError);
}

function isTransient({ fault }: PullError): boolean {
  return fault.severity === 'slow';
}

function classify(text: string): PullError {
  const answer = text
    .replace(RUNTIME_WRAPPERS, '')
    .replace(/^\S+[/:@]\S+: (?=not found)/, '')
    .replace(/^.*(?:status code \[[^\]]*\]|unexpected status(?: code| from \w+ request to)? \S+): (?=\d{3} )/, '');
  return { fault: pullFaultOf(answer), answer: oneLine(answer) };
}
