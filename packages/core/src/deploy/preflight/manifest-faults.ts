import { unnameableRevision } from '../../await/diagnosis/long-name.js';
import { placedContainers } from '../../await/links/requirements.js';
import { imageAddressOf } from '../../model/image-name.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { headOf } from '../../model/text.js';
import type { FullPodSpec, StartingWorkload } from './starting-workload.js';

const PROBES = [
  ['readinessProbe', 'ReadinessProbeFailed', 'so the pod will never be ready'],
  ['startupProbe', 'StartupProbeFailed', 'so the pod will never be ready'],
  ['livenessProbe', 'LivenessProbeFailed', 'so it will check nothing'],
] as const;

/**
 * The faults that are evident from the manifest. `admitted` is the pod after the webhooks, which may have rewritten an
 * image.
 */
export function manifestFaults(
  workload: StartingWorkload,
  admitted: FullPodSpec | undefined,
): readonly PreflightFinding[] {
  const longName = workload.live ? undefined : unnameableRevision(workload.after);
  const findings: PreflightFinding[] = longName
    ? [{ ...longName, advice: 'Shorten the name', at: ['metadata', 'name'] }]
    : [];
  const rewritten = new Map(
    admitted && placedContainers({ spec: admitted, at: [] }).map(({ container }) => [container.name, container]),
  );
  for (const { container, at } of placedContainers(workload)) {
    const { name, image = '', ports = [] } = rewritten.get(container.name) ?? container;
    if (image.trim() !== '' && !imageAddressOf(image)) {
      const advice = /\$|{{/.test(image)
        ? 'Expand the variable before the manifest is applied'
        : 'Correct the image name';
      const message = `${JSON.stringify(headOf(image, 300))} is not an image name`;
      findings.push({
        reason: 'InvalidImageName',
        severity: 'fatal',
        container: name,
        message,
        advice,
        at: [...at, 'image'],
      });
    }
    const own = (rewritten.get(name) ?? container).securityContext;
    const { runAsNonRoot, runAsUser } = { ...(admitted ?? workload.spec).securityContext, ...own };
    if (runAsNonRoot && runAsUser === 0)
      findings.push({
        reason: 'SecurityContextRefused',
        severity: 'stuck',
        container: name,
        message: 'it has runAsNonRoot, and its runAsUser is 0',
        advice: 'Set runAsUser to a number other than 0 that the image can run as',
        at: [...(own?.runAsUser === 0 ? at : workload.at), 'securityContext', 'runAsUser'],
      });
    for (const [field, reason, consequence] of PROBES) {
      const handler = container[field]?.httpGet ? 'httpGet' : 'tcpSocket';
      const port = container[field]?.[handler]?.port;
      if (typeof port !== 'string' || ports.some((each) => each.name === port)) continue;
      const names = ports.flatMap((each) => each.name ?? []);
      findings.push({
        reason,
        severity: 'slow',
        container: name,
        message: `its ${field} names the port "${port}", which the container lacks, ${consequence}`,
        advice:
          names.length > 0
            ? `Use a number, or one of: ${names.join(', ')}`
            : 'Use a number, or give a containerPort that name',
        at: [...at, field, handler, 'port'],
        sparesReplacements: field === 'livenessProbe',
      });
    }
  }
  return findings;
}
