import type { V1Container } from '@kubernetes/client-node';
import { stringOrEmpty } from '../../model/conditions.js';
import { describeHint } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import { DEPLOYMENT, type PodTemplate, REPLICA_SET, STATEFUL_SET } from '../../model/kinds.js';
import { groupOf, type KubeObject, labelOf, type ObjectRef, type Raw } from '../../model/object.js';
import type { ManifestPath, PreflightFinding } from '../../model/preflight-finding.js';
import { itemsAt } from '../../model/references.js';
import { listText } from '../../model/text.js';

interface Utilization {
  readonly resource: string;
  /** The measured container. Absent if the metric is for the whole pod. */
  readonly container: string | undefined;
  readonly at: ManifestPath;
}

function utilizationsOf(autoscaler: KubeObject): readonly Utilization[] {
  if (valueAt(autoscaler, 'spec', 'targetCPUUtilizationPercentage'))
    return [{ resource: 'cpu', container: undefined, at: ['spec', 'targetCPUUtilizationPercentage'] }];
  return itemsAt(autoscaler, [], 'spec', 'metrics').flatMap(({ item, at }) => {
    const metric = valueAt(item, 'resource') ?? valueAt(item, 'containerResource');
    if (valueAt(metric, 'target', 'averageUtilization') === undefined) return [];
    return {
      resource: stringOrEmpty(valueAt(metric, 'name')),
      container: stringOrEmpty(valueAt(metric, 'container')) || undefined,
      at,
    };
  });
}

/**
 * Finds utilization metrics for which the target's pods have no resource request. The template must already have its
 * namespace's defaults. A missing request defaults to the limit.
 */
export function requestFaults(
  autoscaler: KubeObject,
  target: ObjectRef,
  { spec }: PodTemplate,
): readonly PreflightFinding[] {
  const running = [
    ...(spec?.containers ?? []),
    ...(spec?.initContainers ?? []).filter(({ restartPolicy }) => restartPolicy === 'Always'),
  ];
  return utilizationsOf(autoscaler).flatMap(({ resource, container, at }): PreflightFinding | [] => {
    const requests = ({ resources }: Pick<Raw<V1Container>, 'resources'> = {}): boolean =>
      (resources?.requests?.[resource] ?? resources?.limits?.[resource]) !== undefined;
    const measured = running.filter(({ name }) => container === undefined || name === container);
    const withoutRequest = measured.filter((each) => !requests(each)).map(({ name }) => name);
    const common = {
      reason: 'MissingRequest',
      severity: 'slow',
      path: [target],
      hint: describeHint(autoscaler),
      at,
    } as const;
    if (container && measured.length === 0)
      return {
        ...common,
        message: `its metric names the container "${container}", which ${labelOf(target)} lacks`,
        advice: 'Correct the name',
      };
    if (withoutRequest.length === 0 || (!container && requests(spec))) return [];
    return {
      ...common,
      container: withoutRequest[0],
      message: `it cannot scale by ${resource}, since ${labelOf(target)} has no ${resource} request in ${listText(withoutRequest.map((name) => `container "${name}"`))}`,
      advice: `Set resources.requests.${resource} there${measured.length > withoutRequest.length ? ', or measure one container with a ContainerResource metric' : ''}`,
    };
  });
}

/**
 * The object that an autoscaler scales. The controller ignores the version, so manifests often name one that is no
 * longer served. It also accepts a lower-case kind (client-go `restmapper/discovery.go`).
 */
export function scaleTargetOf(autoscaler: KubeObject): ObjectRef {
  const field = (name: string): string => stringOrEmpty(valueAt(autoscaler, 'spec', 'scaleTargetRef', name));
  const apiVersion = field('apiVersion') || 'apps/v1';
  return {
    apiVersion: groupOf(apiVersion) === 'apps' ? 'apps/v1' : apiVersion,
    kind:
      [DEPLOYMENT, STATEFUL_SET, REPLICA_SET].find(({ kind }) => kind.toLowerCase() === field('kind'))?.kind ??
      field('kind'),
    namespace: autoscaler.metadata.namespace,
    name: field('name'),
  };
}
