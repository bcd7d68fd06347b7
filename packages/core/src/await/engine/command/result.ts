import type { KubeObject } from '../../../model/object.js';
import type { CommandResult } from '../../../model/report.js';
import { toolsWriting } from '../../diagnosis/template-write.js';

export interface CommandEnd {
  readonly exitCode: number;
  readonly tool?: string | undefined;
}

interface RunFacts {
  readonly isInterrupted: boolean;
  readonly hasDeployed: boolean | undefined;
  /** The workloads that were judged. Empty unless every target is ready. */
  readonly ready: readonly KubeObject[];
}

/** How to turn off each tool's own wait. */
const HOW_TO_DISABLE_WAIT = new Map([
  ['Terraform', 'set wait_for_rollout = false (wait_for_completion for a Job, wait for a helm_release)'],
  ['Pulumi', 'annotate the workloads with pulumi.com/skipAwait: "true"'],
  ['Helm', 'omit --wait, and also --rollback-on-failure and --atomic, which imply it'],
]);

/**
 * The part of the report that is about the command. If it failed while all workloads are ready, its own wait is blamed.
 */
export function commandResult(
  { exitCode, tool }: CommandEnd,
  { isInterrupted, hasDeployed, ready }: RunFacts,
): CommandResult {
  const result = { exitCode, ...(hasDeployed !== undefined && { changed: hasDeployed }) };
  if (isInterrupted) return { ...result, message: 'the command was interrupted, because a rollout had failed' };
  if (exitCode === 0) return result;
  const message = `the command failed with exit code ${exitCode}`;
  if (ready.length === 0) return { ...result, message };

  const name = [tool, ...ready.flatMap(toolsWriting)].find((each) => each && HOW_TO_DISABLE_WAIT.has(each));
  const instructions = name
    ? HOW_TO_DISABLE_WAIT.get(name)
    : Array.from(HOW_TO_DISABLE_WAIT, ([each, instruction]) => `for ${each}, ${instruction}`).join('; ');
  return {
    ...result,
    message: `${message}, but the workloads are ready`,
    advice: `If it timed out on them, ${name ? `${name}'s` : 'its'} own wait is at fault. Turn that off, and let this tool wait: ${instructions}`,
  };
}

/**
 * The warning for an interrupted command. Version 3.1 of Terraform's Kubernetes provider keeps waiting when
 * interrupted.
 */
export function interruptionWarning(failed: readonly KubeObject[]): string {
  const warning = 'a rollout has failed, so the command is interrupted';
  return failed.flatMap(toolsWriting).includes('Terraform')
    ? `${warning}. Terraform's Kubernetes provider may still wait out its timeout. To fail sooner next time, ${HOW_TO_DISABLE_WAIT.get('Terraform')}`
    : warning;
}
