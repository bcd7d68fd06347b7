import { InputError } from './errors.js';
import { closest } from './suggest.js';

/** Every cause's reason code, with its heading. Codes are only ever added. */
export const CAUSE_TITLES = {
  ImageNotFound: 'Image not found',
  ImageUnauthorized: 'Image pull not authorized',
  ImageRefused: 'Image refused',
  ImageRateLimited: 'Registry rate limit',
  RegistryUnreachable: 'Registry unreachable',
  InvalidImageName: 'Invalid image name',
  ImageNeverPull: 'Image not on the node',
  WrongArchitecture: 'Wrong architecture',
  ImagePullFailed: 'Image pull failed',
  SlowImagePull: 'Slow image pull',
  CrashLoop: 'Crash loop',
  OOMKilled: 'Out of memory',
  CommandNotFound: 'Command not found',
  StartError: 'Container cannot start',
  HookFailed: 'Lifecycle hook failed',
  HookRunning: 'postStart hook still running',
  LivenessProbeFailed: 'Liveness probe failing',
  StartupProbeFailed: 'Startup probe failing',
  ReadinessProbeFailed: 'Readiness probe failing',
  ReadinessGate: 'Readiness gate not met',
  InitContainerRunning: 'Init container still running',
  MissingSecret: 'Secret not found',
  MissingConfigMap: 'ConfigMap not found',
  MissingKey: 'Key not found',
  MissingClaim: 'Volume claim not found',
  MissingServiceAccount: 'ServiceAccount not found',
  SecurityContextRefused: 'Security context refused',
  VolumeNotReady: 'Volume not ready',
  QuotaExceeded: 'Refused by quota',
  LimitRangeViolated: 'Refused by LimitRange',
  PodSecurityViolated: 'Refused by Pod Security',
  AdmissionDenied: 'Refused by admission control',
  WebhookUnavailable: 'Admission webhook unavailable',
  NameTooLong: 'Name too long',
  PodCreationFailed: 'Pods cannot be created',
  Unschedulable: 'Unschedulable',
  NoNodeAdded: 'The autoscaler adds no node',
  PodRejected: 'Rejected by the kubelet',
  SchedulingGated: 'Held by a scheduling gate',
  SandboxFailed: 'Pod sandbox or network failed',
  Evicted: 'Evicted',
  NodeNotReady: 'Node not ready',
  PodNotReady: 'Pod not ready',
  PodTerminating: 'Pod slow to terminate',
  BlockedByOldPod: 'Held by a pod of an older revision',
  ConflictsWithOldPod: 'Its own old pod is in the way',
  HeldBySidecar: 'Kept open by a running container',
  JobRetrying: 'Job attempt failed',
  ContainerFailed: 'Container failed',
  JobFailed: 'Job failed',
  PodFailed: 'Pod failed',
  ProgressDeadlineExceeded: 'Progress deadline exceeded',
  Paused: 'Paused',
  OnDelete: 'Waiting for pods to be deleted',
  Suspended: 'Suspended',
  NotReady: 'Not ready',
  ControllerError: 'Its controller reports a problem',
  Stalled: 'Stalled',
  RunFailed: 'Run failed',
  RolloutAborted: 'Rollout aborted',
  LoadBalancerPending: 'Load balancer pending',
  APIServiceUnavailable: 'API service unavailable',
  MissingStorageClass: 'StorageClass not found',
  ClaimPending: 'Claim pending',
  ResizeFailed: 'Volume not resized',
  ModifyFailed: 'Volume attributes not changed',
  VolumeFailed: 'Volume failed',
  NoMatchingPods: 'Selects no pod',
  PortNotFound: 'Port not found',
  MissingBackend: 'Backend not found',
  MissingScaleTarget: 'Scale target not found',
  CannotScale: 'Cannot scale',
  NamesConflict: 'Names conflict with another CRD',
  RequestDenied: 'Signing request refused',
  NoController: 'No word from its controller',
  FailedWhen: 'Failure expression holds',
  InvalidRule: 'Invalid annotation or rule',
  HeldByFinalizer: 'Held by a finalizer',
  Deleted: 'Deleted',
  Superseded: 'Superseded',
  ImmutableInUse: 'Immutable, and in use',
  NotStable: 'Did not stay up',
  ReleaseFailed: 'The last revision failed',
} as const;

export type CauseReason = keyof typeof CAUSE_TITLES;

/** A heading for a cause's reason code. */
export function titleOf(reason: string): string {
  return Object.hasOwn(CAUSE_TITLES, reason) ? CAUSE_TITLES[reason as CauseReason] : reason;
}

export function checkReason(reason: string): void {
  if (Object.hasOwn(CAUSE_TITLES, reason)) return;
  const meant = closest(reason, Object.keys(CAUSE_TITLES));
  const remedy = meant
    ? `Did you mean ${meant}?`
    : 'Use one as -o json gives it, such as CrashLoop or ReadinessProbeFailed.';
  throw new InputError(`"${reason}" is not the reason code of a cause. ${remedy}`);
}
