import type { Report, RunEvent } from '@rollout-await/core';
import { groupBy, type Inspection, type Observation, type Watched } from '@rollout-await/core/internal';
import { stateWordOf } from '../../output/object-text.js';

/** What is known from the run's events, and is not in the read model. */
export interface EventDigest {
  readonly outage?: string | undefined;
  readonly warnings: readonly string[];
  /** Set once a recording has been played to its end. */
  readonly report?: Report;
}

export const EMPTY_DIGEST: EventDigest = { warnings: [] };

export function withEvent(digest: EventDigest, event: RunEvent): EventDigest {
  if (event.kind === 'Connection') return { ...digest, outage: event.state === 'lost' ? event.message : undefined };
  if (event.kind === 'Warning') return { ...digest, warnings: [...digest.warnings, event.message] };
  return event.kind === 'Report' ? { ...digest, report: event } : digest;
}

/** The cluster at one step of the run. An object is inspected only when it comes on screen. */
export interface RunState extends EventDigest {
  readonly watched: readonly Watched[];
  /** Set while some target has no verdict yet, and so is not in `watched`. */
  readonly isLoading: boolean;
  /** Grouped here, so that the header does not go through every object for each key. */
  readonly byStateWord: ReadonlyMap<string, readonly Watched[]>;
  inspect(key: string): Inspection;
}

export function runStateOf(observation: Observation, digest: EventDigest): RunState {
  const inspections = new Map<string, Inspection>();
  const watched = observation.model.overview();
  return {
    ...digest,
    watched,
    isLoading: observation.model.hasUnjudgedTargets(),
    byStateWord: groupBy(watched, ({ report }) => stateWordOf(report)),
    inspect(key) {
      const inspection = inspections.get(key) ?? observation.model.inspect(key, observation.now());
      inspections.set(key, inspection);
      return inspection;
    },
  };
}
