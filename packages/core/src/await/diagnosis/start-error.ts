import type { Finding } from '../../model/finding.js';

type Fault = Pick<Finding, 'reason' | 'advice'>;

interface StartError extends Fault {
  readonly message: string;
  /** A retry will fail in the same way. */
  readonly isPermanent: boolean;
}

/** The kernel gives the same error for a script without a `#!` line as for a binary of another architecture. */
export const WRONG_ARCHITECTURE: Fault = {
  reason: 'WrongArchitecture',
  advice: "Build the image for the node's platform or, if the command is a script, begin it with #!",
};

// runc's errors are in lower case. crun's end with the C library's text, which is capitalised.
const PERMANENT_ERRORS: readonly (Fault & { readonly pattern: RegExp })[] = [
  // runc `internal/linux/linux.go`; crun `src/libcrun/container.c`
  { pattern: /exec format error/i, ...WRONG_ARCHITECTURE },
  {
    // runc `libcontainer/standard_init_linux.go`; crun `src/libcrun/utils.c`;
    // containerd `internal/cri/opts/spec_opts.go`; CRI-O `internal/factory/container/container.go`
    pattern: /\bexec: ".*(not found|no such file)|executable file .*not found|cannot find `` in|no command specified/i,
    reason: 'CommandNotFound',
    advice: "Check the container's command against the image",
  },
  {
    // runc `libcontainer/standard_init_linux.go`; crun `src/libcrun/utils.c`, and `container.c` before 1.21
    pattern:
      /\bexec: ".*(permission denied|(is|not) a directory)|it is not executable|is not a regular file|open (executable|`[^`]*`): (permission denied|operation not permitted)/i,
    reason: 'StartError',
    advice: "Make the command a file that the container's user may execute",
  },
  {
    // runc `libcontainer/process_linux.go`; CRI-O `internal/config/cgmgr/cgmgr_linux.go`
    pattern: /container init was OOM-killed|set memory limit \d+ too low/,
    reason: 'OOMKilled',
    advice: 'Give it more memory, and check the unit: 512m is less than a byte, where 512Mi was meant',
  },
  {
    // kubelet `kuberuntime/security_context_others.go`
    pattern: /has runAsNonRoot|non-root policy/,
    reason: 'SecurityContextRefused',
    advice: 'Set runAsUser to a number other than 0 that the image can run as',
  },
  {
    // containerd `internal/cri/sputil/`, `contrib/seccomp/seccomp.go`; CRI-O `internal/config/{seccomp,apparmor}/`;
    // runc `libcontainer/apparmor/apparmor_linux.go`
    pattern:
      /apparmor (profile not found|failed to apply)|(apparmor|seccomp) is not (supported|enabled)|cannot load seccomp profile|unable to load local profile|empty localhost AppArmor/i,
    reason: 'SecurityContextRefused',
    advice: 'Install the profile on the node, or use RuntimeDefault',
  },
  {
    // containerd `pkg/oci/spec_opts.go`; for CRI-O and runc, moby/sys `user/user.go`
    pattern: /no users found|unable to find user/,
    reason: 'StartError',
    advice: "Add the image's user to its /etc/passwd, or set a numeric runAsUser",
  },
  {
    // runc `libcontainer/init_linux.go`; crun `src/libcrun/linux.c`
    pattern: /chdir (to cwd|`)/,
    reason: 'StartError',
    advice: "Make workingDir a folder that the container's user may enter",
  },
  {
    // runc `libcontainer/rootfs_linux.go`, which passes on the system's error as crun does
    pattern: /mount.*not a directory/i,
    reason: 'StartError',
    advice: "Check the mount's mountPath and subPath: a file cannot be mounted over a folder, or a folder over a file",
  },
];

/**
 * Explains why a container could not be created or started. CRI-O reports at creation what containerd reports at start.
 */
export function readStartError(text: string): StartError {
  // CRI-O passes on the runtime's whole log line (`internal/oci/runtime_oci.go`), whose timestamp differs on each
  // attempt.
  const logged = /\bmsg="((?:[^"\\]|\\.)*)/.exec(text.slice(Math.max(0, text.lastIndexOf('level='))))?.[1];
  const message = (logged?.replace(/\\(["\\])/g, '$1') ?? text)
    .replace(/^container create failed: (\d{4}-\S+Z: )?/, '')
    // runc `libcontainer/container_linux.go`, `process_linux.go`
    .replace(/^.*(unable to start container process|starting container process caused):? /, '')
    .replace(/^error during container init: |: unknown$/g, '');
  const fault = PERMANENT_ERRORS.find(({ pattern }) => pattern.test(message));
  return { reason: fault?.reason ?? 'StartError', advice: fault?.advice, message, isPermanent: fault !== undefined };
}
