// `npm run typecheck` is what runs this: it fails if a line that is marked below compiles.

import type { Evidence } from '../../../src/await/snapshot/evidence.js';
import { containersOf, POD, type PodTemplate } from '../../../src/model/kinds.js';
import { reportedContainers } from '../../../src/model/pod.js';

export function readPod(evidence: Evidence): unknown {
  const pod = evidence.find(POD, 'shop', 'web');
  if (!pod) return undefined;
  const [container] = containersOf(pod);
  const kept = [pod.spec?.nodeName, container?.livenessProbe?.periodSeconds, container?.resources?.limits?.memory];
  const dropped = [
    // @ts-expect-error
    pod.metadata.managedFields,
    // @ts-expect-error
    pod.spec?.hostAliases,
    // @ts-expect-error
    pod.spec?.volumes?.[0]?.hostPath,
    // @ts-expect-error
    pod.status?.podIP,
    // @ts-expect-error
    container?.workingDir,
    // @ts-expect-error
    container?.env?.[0]?.value,
    // @ts-expect-error
    container?.resources?.claims,
    // @ts-expect-error
    container?.readinessProbe?.httpGet?.httpHeaders,
    // @ts-expect-error
    container?.livenessProbe?.successThreshold,
    // @ts-expect-error
    reportedContainers(pod)[0]?.status.imageID,
    // @ts-expect-error: as a template, it would seem to have every field
    pod satisfies PodTemplate,
  ];
  return [kept, dropped];
}
