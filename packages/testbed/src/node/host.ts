import type { V1Container, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import type { LimitFunction } from 'p-limit';
import type { KeyPair } from '../certificates.js';
import type { Client } from '../client.js';
import type { Connection } from '../connection.js';
import type { Raw } from '../raw.js';
import type { Images } from './images.js';

export interface NodeSettings {
  readonly connection: Connection;
  readonly serving: KeyPair;
  readonly nodes: number;
  readonly podsPerNode: number;
  readonly events: boolean;
}

/** What all pods share. */
export interface Host {
  readonly api: Client;
  /** Bounds the requests made on behalf of pods. */
  readonly limit: LimitFunction;
  readonly images: Images;
  readonly events: boolean;
  /** The server's minor version: the kubelet's wording changes with it. */
  readonly minor: number;
}

export type ContainerSpec = Raw<V1Container>;
export type Pod = Raw<V1Pod> & {
  metadata: { name: string; namespace: string; uid: string };
  spec: Raw<V1PodSpec>;
};

/** How the kubelet names a pod in its messages. */
export function describePod({ metadata: { name, namespace, uid } }: Pod): string {
  return `${name}_${namespace}(${uid})`;
}
