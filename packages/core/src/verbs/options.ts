// The names of each verb's options. The compiler holds each list to its type.
import { WAIT_OPTIONS } from '../await/engine/options.js';
import type { AwaitOptions } from '../await/live/session.js';
import type { Selection } from '../await/targets/selection.js';
import type {
  ApplyOptions,
  ApplyReleaseOptions,
  OwnershipOptions,
  RollbackOptions,
  UninstallOptions,
} from '../deploy/options.js';
import type { Names } from '../model/options.js';

export const SELECTION_FIELDS: Names<Selection> = {
  resources: 0,
  manifests: 0,
  selector: 0,
  all: 0,
  allNamespaces: 0,
  release: 0,
};

export const AWAIT_OPTIONS: Names<AwaitOptions> = {
  ...WAIT_OPTIONS,
  signal: 0,
  concurrency: 0,
  record: 0,
  logs: 0,
  showSecrets: 0,
};

export const OWNERSHIP_OPTIONS: Names<OwnershipOptions> = { fieldManager: 0, from: 0, concurrency: 0, signal: 0 };

const WRITING = { ...AWAIT_OPTIONS, ...OWNERSHIP_OPTIONS, forceConflicts: 0, wait: 0, confirm: 0 } as const;
const FORESEEING = { preflight: 0, restartOnConfig: 0, earlyPostHooks: 0 } as const;
const RECORDED = { prune: 0, pruneData: 0, hooks: 0, history: 0, description: 0 } as const;

export const APPLY_OPTIONS: Names<ApplyOptions> = {
  ...WRITING,
  selector: 0,
  ...FORESEEING,
  checkImages: 0,
  rollbackOnFailure: 0,
};

export const RELEASE_OPTIONS: Names<ApplyReleaseOptions> = {
  ...APPLY_OPTIONS,
  ...RECORDED,
  allowMassPrune: 0,
  tests: 0,
  adopt: 0,
};

export const ROLLBACK_OPTIONS: Names<RollbackOptions> = { ...WRITING, ...FORESEEING, ...RECORDED, toRevision: 0 };

export const UNINSTALL_OPTIONS: Names<UninstallOptions> = {
  pruneData: 0,
  adopt: 0,
  hooks: 0,
  confirm: 0,
  timeoutMs: 0,
  graceMs: 0,
  graceByReason: 0,
  logLines: 0,
  concurrency: 0,
  hintFlags: 0,
  record: 0,
  signal: 0,
};
