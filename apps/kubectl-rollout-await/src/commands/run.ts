import { basename } from 'node:path';
import { InputError, type RunOptions, runAndAwait } from '@rollout-await/core';
import { CONNECTION_FLAGS, hintFlags, withCluster } from '../flags/connection.js';
import { toggle } from '../flags/flag.js';
import { OUTPUT_FLAGS, PIPELINE_FLAGS } from '../flags/output.js';
import { RECORD_FLAGS, recorderFrom } from '../flags/recording.js';
import { RELEASE_TARGET_FLAGS, selectionFrom } from '../flags/targets.js';
import { WAIT_FLAGS, waitOptionsFrom } from '../flags/waiting.js';
import { whereOf } from '../output/where.js';
import { present } from '../present/present.js';
import { defineCommand } from './command.js';

export const NO_COMMAND = 'name the command after --, as in: run -n shop -- terraform apply';

const TOOLS = new Map<string, RunOptions['tool']>([
  ['terraform', 'Terraform'],
  ['tofu', 'Terraform'],
  ['pulumi', 'Pulumi'],
  ['helm', 'Helm'],
]);

export const run = defineCommand({
  name: 'run',
  operands: 'targets',
  usage: '[TARGETS]',
  takesCommand: true,
  summary: "Follow another tool's deploy, and judge it. Only reads.",
  examples: [
    ['run -n shop -- terraform apply', 'what Terraform changes in a namespace'],
    ['run -n shop -- helm upgrade shop ./chart -n shop --wait', 'the same for Helm'],
    ['run -A --interrupt-on-failure -- pulumi up --yes', 'in any namespace, and stop at a failure'],
  ],
  groups: {
    Targets: {
      ...RELEASE_TARGET_FLAGS,
      all: toggle('Also judge the workloads that do not change'),
      'all-namespaces': toggle('Follow changes in all namespaces', { alias: 'A' }),
    },
    Waiting: {
      ...WAIT_FLAGS,
      timeout: { ...WAIT_FLAGS.timeout, describe: "From the command's end; 0 is never (10m)" },
      'interrupt-on-failure': toggle('Send the command a SIGINT if a rollout fails'),
    },
    Output: { ...OUTPUT_FLAGS, ...PIPELINE_FLAGS, ...RECORD_FLAGS },
    Cluster: CONNECTION_FLAGS,
  },
  async run(operands, flags, io, [program, ...args]) {
    if (!program) throw new InputError(NO_COMMAND);
    if (flags.filename?.includes('-'))
      throw new InputError('-f - would use up the standard input, which belongs to the command. Name a file.');
    const interruptOnFailure = flags['interrupt-on-failure'];
    if (interruptOnFailure && process.platform === 'win32')
      throw new InputError('--interrupt-on-failure would kill the command, since Windows has no SIGINT. Drop it.');
    const selection = await selectionFrom(operands, flags, io);
    const tool = [program, ...args].map((word) => TOOLS.get(basename(word, '.exe'))).find(Boolean);
    const options = { ...(await waitOptionsFrom(flags)), hintFlags: hintFlags(flags), signal: io.signal };
    const stdout = flags.output?.startsWith('json') ? 'stderr' : 'stdout';
    const { runChild } = await import('../child-command.js');
    const deploy = (interruption: AbortSignal): Promise<void> => runChild(program, args, { stdout, interruption }, io);
    return withCluster(flags, io, (cluster) =>
      present(
        runAndAwait(cluster, selection, deploy, {
          ...options,
          interruptOnFailure,
          tool,
          record: recorderFrom(flags, io),
        }),
        { ...flags, namespace: cluster.namespace, where: whereOf(cluster, selection.allNamespaces), isRun: true },
        io,
      ),
    );
  },
});
