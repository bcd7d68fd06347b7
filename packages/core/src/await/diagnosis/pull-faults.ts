import type { Finding } from '../../model/finding.js';

export interface PullFault extends Pick<Finding, 'reason' | 'severity' | 'advice'> {
  /** The fault is on the node, not in the image or the registry, so another image would not help. */
  readonly isOnNode?: boolean;
}

/**
 * Matches `words` or an HTTP status. containerd prints `401 Unauthorized`, and containers/image `StatusCode: 401`. A
 * bare number is not matched, since it may be a size.
 */
function orStatus(words: RegExp, code: string): RegExp {
  return new RegExp(`${words.source}|\\b${code} [a-z]|status ?(code)?:? ${code}\\b`, 'i');
}

// The first match wins, and the order matters: a token server's 503 also says "failed to authorize", and a missing
// platform also says "not found". Registries' own codes are listed in containerd `core/remotes/docker/errdesc.go`.
const FAULTS: readonly (PullFault & { readonly pattern: RegExp })[] = [
  {
    // CRI-O `internal/storage/image.go`; kubelet `images/image_manager.go`
    pattern: /SignatureValidationFailed|signature validation failed/,
    reason: 'ImageRefused',
    severity: 'stuck',
    advice: "Use an image that the node's signature policy accepts",
  },
  {
    // containerd `core/images/handlers.go`; containers/image `internal/manifest/`; moby `distribution/pull_v2.go`
    pattern: /no match for platform|no matching manifest|no image found in (manifest list|image index)/i,
    reason: 'WrongArchitecture',
    severity: 'stuck',
    advice: "Build the image for the node's platform",
  },
  {
    // Errors of the operating system, which every runtime passes on.
    pattern: /no space left on device|disk quota exceeded|read-only file system|input\/output error/,
    reason: 'ImagePullFailed',
    severity: 'slow',
    advice: "Check the node's disk",
    isOnNode: true,
  },
  {
    // containers/image `docker/errors.go`; kubelet `images/helpers.go`
    pattern: orStatus(/too ?many ?requests|rate limit|QPS exceeded/, '429'),
    reason: 'ImageRateLimited',
    severity: 'slow',
    advice: 'Pull with credentials or through a mirror',
  },
  {
    // Go's network errors; containerd `core/remotes/errors/errors.go`; CRI-O `server/image_pull.go`
    pattern: orStatus(
      /dial (tcp|udp)|no such host|timeout|timed out|network is unreachable|deadline ?exceeded|connection (refused|reset)|x509|tls:|\bEOF\b|HTTP response to HTTPS|(service|registry)( is)? ?unavailable/,
      '5\\d\\d',
    ),
    reason: 'RegistryUnreachable',
    severity: 'slow',
    advice: 'Check that the node can reach the registry',
  },
  {
    // containerd `internal/cri/server/images/image_pull.go` cancels a pull that makes no progress.
    pattern: /context canceled/,
    reason: 'ImagePullFailed',
    severity: 'slow',
    advice: "The pull was cut off and will be tried again. If that goes on, check the node's network",
    isOnNode: true,
  },
  {
    // Races in the node's store, which end in "not found" too: containerd `core/unpack/`, `core/metadata/`
    pattern: /snapshot|\blease\b|content digest|failed to extract layer|containerd image store/,
    reason: 'ImagePullFailed',
    severity: 'slow',
    advice: "The fault is in the node's image store, and a retry may fix it. If not, check the node's runtime",
    isOnNode: true,
  },
  {
    // CRI-O `internal/storage/image.go`; containers/image `pkg/shortnames/shortnames.go`
    pattern: /short name mode is enforcing|short-name +(did not resolve|resolution enforced)/,
    reason: 'ImageRefused',
    severity: 'stuck',
    advice: "Begin the image's name with its registry, such as docker.io/",
  },
  {
    // Harbor withholds an image until it has been scanned. This wording is from its issue tracker.
    pattern: /status of vulnerability scanning/,
    reason: 'ImagePullFailed',
    severity: 'slow',
    advice: "Check the registry's scan of the image",
  },
  {
    // containers/image `copy/single.go`, `docker/docker_client.go`. Harbor refuses by policy with 412.
    pattern: orStatus(/Source image rejected|is blocked in|due to configured policy|PROJECT_?POLICY_?VIOLATION/, '412'),
    reason: 'ImageRefused',
    severity: 'stuck',
    advice: 'Use an image that the policy of the registry or node allows',
  },
  {
    // containerd `client/pull.go`, `client/image.go`, `core/unpack/unpacker.go`; containers/image `internal/manifest/errors.go`
    pattern:
      /no longer supported since|Schema 1 images have been deprecated|mismatched image rootfs|layers and diffIDs|image-specific operation on artifact/,
    reason: 'ImageRefused',
    severity: 'stuck',
    advice: 'Build and push it as a container image in a current format',
  },
  {
    // containerd `core/remotes/docker/resolver.go`, `authorizer.go`; containers/image `docker/errors.go`
    pattern: orStatus(
      /unauthorized|forbidden|access denied|resource is denied|(?<!permission )\bdenied:|no basic auth|authentication required|insufficient_scope|authorization failed|unable to retrieve auth token/,
      '40[13]',
    ),
    reason: 'ImageUnauthorized',
    severity: 'stuck',
    advice: "Check the image name and the pod's imagePullSecrets",
  },
  {
    // Only a registry's answer: containerd `core/remotes/docker/resolver.go`, `fetcher.go`;
    // containers/image `docker/docker_client.go`; moby `distribution/errors.go`
    pattern: orStatus(
      /^\s*not found|(from remote:|content at|manifest for|reading manifest|unknown:).* not found|(manifest|name|blob)[ _]unknown|not known to registry|was deleted or has expired/,
      '404',
    ),
    reason: 'ImageNotFound',
    severity: 'stuck',
    advice: 'Check the tag',
  },
];

export const UNRECOGNISED: PullFault = {
  reason: 'ImagePullFailed',
  severity: 'slow',
  advice: 'Check the image name and the registry',
};

/** Classifies one error from a container runtime. */
export function pullFaultOf(answer: string): PullFault {
  // Remove names and addresses first. Users choose those, and a tag such as "401" must not decide the result.
  const words = answer.replace(
    /(?<=reading manifest |denied for |Tag |repository (?=\S+ not found)|image name )\S+|"[^"]*"|(?<!\S)(?!input\/output)\S*[/@]\S*|\S+:\w\S*/g,
    ' ',
  );
  return FAULTS.find(({ pattern }) => pattern.test(words)) ?? UNRECOGNISED;
}
