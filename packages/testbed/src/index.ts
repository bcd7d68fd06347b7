export { type Api, ApiError, type ApiRequest, connect } from './api.js';
export { type BinaryOptions, ensureControlPlane, ensureHelm, ensureKubectl } from './binaries.js';
export type { KeyPair } from './certificates.js';
export { type Connection, kubeconfigText } from './connection.js';
export { TestbedError, type TestbedErrorCode } from './errors.js';
export type { Raw } from './raw.js';
export { type Relay, type RelayOptions, startRelay, type Traffic } from './relay.js';
export { startTestbed, type Testbed, type TestbedOptions } from './testbed.js';
