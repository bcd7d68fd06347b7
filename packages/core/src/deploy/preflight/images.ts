import { nodesFitting } from '../../await/links/nodes.js';
import { placedContainers } from '../../await/links/requirements.js';
import { matchesImage } from '../../model/image.js';
import { imageAddressOf } from '../../model/image-name.js';
import type { Node } from '../../model/kinds.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import type { PlannedCluster } from './planned-cluster.js';
import type { FullPodSpec, StartingWorkload } from './starting-workload.js';

/**
 * Asks the registries about the pod's images. `admitted` is the pod after the webhooks, which may have rewritten them.
 */
export async function imageFaults(
  workload: StartingWorkload,
  admitted: FullPodSpec,
  nodes: readonly Node[],
  cluster: PlannedCluster,
): Promise<readonly PreflightFinding[]> {
  const { image: ask } = cluster.reader;
  if (!ask) return [];
  const fitting = nodesFitting(admitted, nodes);
  const platforms = [
    ...new Set(fitting.map(({ status }) => `${status?.nodeInfo?.operatingSystem}/${status?.nodeInfo?.architecture}`)),
  ];
  const rewritten = new Map(
    placedContainers({ spec: admitted, at: [] }).map(({ container }) => [container.name, container]),
  );
  const faults = placedContainers(workload).map(async ({ container, at }): Promise<PreflightFinding | undefined> => {
    const { name, image = '', imagePullPolicy } = rewritten.get(container.name) ?? container;
    const address = imageAddressOf(image);
    const isOnNode = fitting.some(({ status }) =>
      status?.images?.some(({ names }) => names?.some((each) => matchesImage(each, image))),
    );
    if (!address || imagePullPolicy === 'Never' || (isOnNode && imagePullPolicy !== 'Always')) return undefined;
    const answer = await ask(address);
    const common = { severity: 'stuck', container: name, at: [...at, 'image'] } as const;
    if (answer.is === 'unknown') return cluster.noteUnchecked(`images from ${address.registry} (${answer.why})`);
    if (answer.is === 'absent')
      return {
        ...common,
        reason: 'ImageNotFound',
        message: `${image}: not found`,
        advice: 'Check the tag, or push the image',
      };
    if (
      platforms.length === 0 ||
      answer.platforms.length === 0 ||
      platforms.some((each) => answer.platforms.includes(each))
    )
      return undefined;
    const message = `${image} is built for ${answer.platforms.join(', ')}, and the nodes are ${platforms.join(', ')}`;
    return { ...common, reason: 'WrongArchitecture', message, advice: "Build it for the nodes' platform" };
  });
  return (await Promise.all(faults)).filter((finding) => finding !== undefined);
}
