export {
  type BinaryOptions,
  ensureControlPlane,
  ensureCrane,
  ensureHelm,
  ensureKubectl,
  ensureOpenTofu,
} from './binaries.js';
export type { KeyPair } from './certificates.js';
export { Client, ignoreNotFound } from './client.js';
export { type Connection, kubeconfigText } from './connection.js';
export { TestbedError, type TestbedErrorCode } from './errors.js';
export type { Fault, FaultPlan, SeenRequest } from './faults/fault.js';
export { type FaultProxy, type FaultProxyOptions, startFaultProxy } from './faults/proxy.js';
export { randomFaults, seededRandom } from './faults/random.js';
export type { Raw } from './raw.js';
export { type Relay, type RelayOptions, startRelay, type Traffic } from './relay.js';
export { startTestbed, type Testbed, type TestbedOptions } from './testbed.js';
