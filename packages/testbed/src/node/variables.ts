import { ignoreNotFound } from '../client.js';
import type { ContainerSpec, Host } from './host.js';

/** The container with each `$(NAME)` in its command replaced, as the kubelet does it. An unknown name stays. */
export async function withVariables(spec: ContainerSpec, { api }: Host, namespace: string): Promise<ContainerSpec> {
  if (![...(spec.command ?? []), ...(spec.args ?? [])].some((word) => word.includes('$('))) return spec;

  async function valuesOf(configMap: string | undefined, secret: string | undefined): Promise<Map<string, string>> {
    const reading = secret
      ? api.core.readNamespacedSecret({ namespace, name: secret })
      : api.core.readNamespacedConfigMap({ namespace, name: configMap ?? '' });
    const { data = {} } = (await reading.catch(ignoreNotFound)) ?? {};
    const decoded = (value: string): string => (secret ? Buffer.from(value, 'base64').toString() : value);
    return new Map(Object.entries(data).map(([key, value]) => [key, decoded(value)]));
  }

  const variables = new Map<string, string | undefined>();
  for (const { configMapRef, secretRef, prefix = '' } of spec.envFrom ?? [])
    for (const [key, value] of await valuesOf(configMapRef?.name, secretRef?.name)) variables.set(prefix + key, value);
  for (const { name, value, valueFrom: { configMapKeyRef, secretKeyRef } = {} } of spec.env ?? []) {
    const key = (configMapKeyRef ?? secretKeyRef)?.key;
    variables.set(name, key ? (await valuesOf(configMapKeyRef?.name, secretKeyRef?.name)).get(key) : value);
  }
  const expand = (word: string): string => word.replace(/\$\((\w+)\)/g, (whole, name) => variables.get(name) ?? whole);
  return { ...spec, command: spec.command?.map(expand), args: spec.args?.map(expand) };
}
