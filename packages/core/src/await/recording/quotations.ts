import { USUAL_PATH } from './kept/pod-spec.js';

const GO_STRING = String.raw`(?:[^"\\]|\\.)+`;

/**
 * Where a node quotes a command or a probe's path. Pods are read without theirs, so these cannot be found by value.
 * A message that was cut short may lack the quotation's end.
 */
const QUOTATIONS = [
  // kubernetes pkg/kubelet/lifecycle/handlers.go
  String.raw`(?<=(?:Exec|HTTP|Http) lifecycle hook \().+?(?=\) for Container "|$)`,
  // The kubelet's words for a hook that failed, a probe that timed out, and a request that got no answer.
  `(?<=command ').+?(?=' exited with )|(?<=failed - error: command ').+`,
  `(?<=command (?:timed out: )?").+?(?=" timed out)|(?<=command timed out: ").+`,
  `(?<=(?:probe failed|failed - error): Get "https?://[^/"]+)/${GO_STRING}`,
  // runc's libcontainer/standard_init_linux.go passes on the error of Go's exec.LookPath.
  `(?<=: stat )(?<=exec: "${GO_STRING}": stat ).+?(?=: (?:no such file|not a directory|permission denied|file name too long)|$)`,
  `(?<=exec: ")${GO_STRING}`,
  // crun src/libcrun/utils.c and container.c
  String.raw`(?<=(?:executable file|exec container process(?: \(missing dynamic library\?\))?) \x60)[^\x60]+`,
].map((source) => new RegExp(source, 'gs'));

export function replaceQuotations(message: string, replace: (quotation: string) => string): string {
  return QUOTATIONS.reduce(
    (text, pattern) =>
      text.replace(pattern, (quotation) => (USUAL_PATH.test(quotation) ? quotation : replace(quotation))),
    message,
  );
}
