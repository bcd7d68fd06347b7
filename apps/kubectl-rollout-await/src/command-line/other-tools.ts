// Advice for users who type a command or flag of kubectl, Helm or kapp that has another name here.

export const ADVICE_FOR_COMMANDS: ReadonlyMap<string, string> = new Map([
  ['undo', 'To go back: "rollback NAME" for a release, or "kubectl rollout undo TYPE/NAME" for one workload.'],
  ['delete', 'To delete a release: "uninstall NAME". For other objects, use "kubectl delete".'],
  ...['install', 'upgrade'].map(
    (word) => [word, 'To install or upgrade: "apply -f FILE --release=NAME", or --chart=REF in place of -f.'] as const,
  ),
  ['test', "To run a release's tests, add --tests to its apply."],
  ['list', 'To list the releases: "history".'],
  ['logs', 'To stream logs, add --logs to a wait or an apply.'],
  ['describe', 'To see what is wrong: "why".'],
  ['restart', 'To restart a workload, use "kubectl rollout restart", and then wait for it with this tool.'],
]);

export const ADVICE_FOR_FLAGS: ReadonlyMap<string, string> = new Map([
  ['atomic', 'Use --rollback-on-failure.'],
  ['install', 'apply needs no such flag: it installs a release that does not exist yet.'],
  ['server-side', 'apply is always server-side.'],
  ['applyset', 'Use --release=NAME.'],
  ['wait-for-jobs', 'Jobs are always waited for.'],
  ['no-hooks', 'Use --hooks=false.'],
  ['create-namespace', 'Create it first with kubectl create namespace, or put it in the set.'],
  ['reset-then-reuse-values', 'Use --reuse-values.'],
  ['dependency-update', 'Run helm dependency update first.'],
  ['history-max', 'Use --history=N.'],
  ['take-ownership', 'Use --adopt, or --from=MANAGER.'],
  ['watch', 'To look once: "why". To follow rollouts full screen: "watch".'],
  ['follow', 'To stream logs, add --logs.'],
]);
