import { reusingEqualParts, valueAt } from '../model/json.js';
import { type InputLimits, MIB } from './limits.js';

/** What is left of the limits. One budget serves all the sources of an input, so that many small bombs count as one. */
export class Budget {
  /** The keys and values that may still be read. */
  nodesLeft: number;
  /** The bytes that YAML aliases may still add, as `expandedSizeOf` counts them. */
  aliasBytesLeft = 64 * MIB;
  /** The characters that may still be parsed again after a repair. */
  reparseLengthLeft = 64 * MIB;
  readonly #lastOfKind = new Map<unknown, unknown>();

  /**
   * To save memory, the objects of a large dump share their equal parts, and the lines of their fields are not kept.
   */
  constructor(
    readonly limits: InputLimits,
    readonly isLargeDump = false,
  ) {
    this.nodesLeft = limits.nodes;
  }

  /** A dump lists a workload's pods one after another, and they differ in little. */
  shareWithLastOfKind(object: unknown): unknown {
    const kind = valueAt(object, 'kind');
    const shared = reusingEqualParts(object, this.#lastOfKind.get(kind));
    this.#lastOfKind.set(kind, shared);
    return shared;
  }
}
