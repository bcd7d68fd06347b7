import { InputError } from '@rollout-await/core';
import { loadWatch, namesOf, type Observation } from '@rollout-await/core/internal';
import { CONNECTION_FLAGS, hintFlags, withCluster } from '../flags/connection.js';
import { choice, toggle } from '../flags/flag.js';
import { RECORD_FLAGS, recorderFrom } from '../flags/recording.js';
import { RELEASE_TARGET_FLAGS, selectionFrom } from '../flags/targets.js';
import { VERDICT_FLAGS, waitOptionsFrom } from '../flags/waiting.js';
import { whereOf } from '../output/where.js';
import { fullScreenFor, type NamespaceSwitcher } from '../present/full-screen.js';
import { present } from '../present/present.js';
import { defineCommand } from './command.js';

export const watch = defineCommand({
  name: 'watch',
  operands: 'targets',
  usage: '[TARGETS]',
  summary: 'Follow rollouts full screen, the unhealthy first.',
  examples: [
    ['watch -n shop', "the namespace's workloads"],
    ['watch -A -o jsonl', 'every namespace, as a stream of events'],
  ],
  groups: {
    Targets: RELEASE_TARGET_FLAGS,
    Judging: VERDICT_FLAGS,
    Acting: { 'allow-actions': toggle('Let a key go back, restart or delete a pod') },
    Output: {
      output: choice(['jsonl', 'plain'], 'Stream lines, as without a terminal', { alias: 'o' }),
      ...RECORD_FLAGS,
    },
    Cluster: CONNECTION_FLAGS,
  },
  async run(operands, flags, io) {
    const selection = await selectionFrom(operands, flags, io);
    const options = { ...(await waitOptionsFrom(flags)), hintFlags: hintFlags(flags), signal: io.signal };
    const fullScreen = flags.output ? undefined : await fullScreenFor(io);
    const allowActions = flags['allow-actions'];
    if (allowActions && !fullScreen)
      throw new InputError(
        `--allow-actions needs the full screen, ${flags.output ? 'which -o turns off' : 'which needs an interactive terminal'}`,
      );
    const { watchObjects } = await loadWatch();
    return withCluster(flags, io, (cluster) => {
      const observe = (signal: AbortSignal): Observation =>
        watchObjects(cluster, selection, { ...options, signal, allowActions, record: recorderFrom(flags, io) });
      // Only the selector carries over to another namespace. Names, files and a release do not.
      const switcher: NamespaceSwitcher = {
        namespaces: (signal) => namesOf(cluster, 'namespaces', signal),
        observe: (namespace, signal) =>
          watchObjects(
            { ...cluster, namespace: namespace ?? cluster.namespace },
            { selector: selection.selector, allNamespaces: namespace === undefined },
            { ...options, signal, allowActions },
          ),
      };
      // A recording holds one run, so --record rules out switching the namespace.
      if (fullScreen) return fullScreen(observe, flags.record ? undefined : switcher);
      const observation = observe(io.signal);
      return present(
        observation.events(),
        { ...flags, namespace: observation.namespace, where: whereOf(cluster, selection.allNamespaces), isWatch: true },
        io,
      );
    });
  },
});
