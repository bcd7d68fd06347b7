import type { KubeObject, Place } from './object.js';

/** An object as the user wrote it. */
export interface Manifest {
  readonly object: KubeObject;
  /** Absent for an object that a program built. */
  readonly place?: Place;
  /** @internal A source that was named beside this object's own, and held no object. */
  readonly emptySource?: string;
  /** @internal A path in a named folder that may hold manifests, and was not read. */
  readonly skippedPath?: string;
}
