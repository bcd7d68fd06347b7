// Brings what a recording stores up to what the engine expects today, so that the engine knows nothing of old formats.
import { isMap, valueAt } from '../../model/json.js';
import { isKind, SERVICE } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import type { Input } from '../engine/source.js';

/** Among the stored settings, this marks a recording whose pods have their ports. The first ones of format 1 lack both. */
export const POD_PORTS_MARKER = 'seesPorts';

/** A library's caller may give `Infinity` as a timeout or a grace period, which JSON stores as `null`. */
export function upgradeSettings(stored: unknown): unknown {
  if (!isMap(stored)) return stored;
  const { [POD_PORTS_MARKER]: _, graceByReason, ...settings } = stored;
  return {
    ...nullsAsInfinity(settings),
    ...(graceByReason !== undefined && {
      graceByReason: isMap(graceByReason) ? nullsAsInfinity(graceByReason) : graceByReason,
    }),
  };
}

function nullsAsInfinity(map: object): object {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, value ?? Number.POSITIVE_INFINITY]));
}

/** The function that upgrades each input of the recording that has this first line. */
export function inputUpgradeFor(storedHeader: unknown): (input: Input) => Input {
  return valueAt(storedHeader, 'settings', POD_PORTS_MARKER) ? (input) => input : withoutNamedTargetPorts;
}

/**
 * Where pods were recorded without their ports, every `targetPort` that is a name would seem to lead nowhere. So those
 * are dropped. A number can stay, since a pod need not declare it. A Service that was read `whole` stays as it is,
 * because a rule of the user's may test that very field.
 */
function withoutNamedTargetPorts(input: Input): Input {
  if (input.type === 'list' && !input.whole) return { ...input, objects: input.objects.map(dropNamedTargetPorts) };
  if (input.type === 'put' && !input.whole) return { ...input, object: dropNamedTargetPorts(input.object) };
  return input;
}

function dropNamedTargetPorts(object: KubeObject): KubeObject {
  if (!isKind(object, SERVICE) || !object.spec?.ports) return object;
  const ports = object.spec.ports.map(({ targetPort, ...port }) =>
    typeof targetPort === 'number' ? { ...port, targetPort } : port,
  );
  return { ...object, spec: { ...object.spec, ports } };
}
