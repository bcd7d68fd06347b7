import type { ObjectRef } from '../../model/object.js';
import type { ObjectReport } from '../../model/report.js';
import type { Engine } from '../engine/engine.js';
import { type EventList, eventsOf } from './events.js';
import type { Identity } from './identity.js';
import { type Inspection, inspect } from './inspection.js';
import { type NextStep, nextStepFor } from './next-step.js';
import { overviewOf, type Watched } from './overview.js';
import { type Yaml, yamlOf } from './yaml.js';

/** All that a view may ask about a run's present state. The answers are plain data, and asking changes nothing. */
export interface ReadModel {
  /** The targets that have a verdict, the unhealthy first. */
  overview(): readonly Watched[];
  /** A target's revisions and pods. `now` is the server's time. */
  inspect(key: string, now: number): Inspection;
  eventsOf(objects: readonly Identity[]): EventList;
  yamlOf(object: ObjectRef): Yaml;
  /** The write that would take a target further, if there is one. */
  nextStepFor(report: ObjectReport, now: number): NextStep | undefined;
  /** The server's time, in epoch milliseconds, when contact was lost. `undefined` while there is contact. */
  contactLostAt(): number | undefined;
}

export function readModelOf(engine: Engine): ReadModel {
  return {
    overview: () => overviewOf(engine),
    inspect: (key, now) => inspect(engine.snapshot, key, now),
    eventsOf: (objects) => eventsOf(engine.snapshot, objects),
    yamlOf: (object) => yamlOf(engine.snapshot, object),
    nextStepFor: (report, now) => nextStepFor(engine.snapshot, report, now),
    contactLostAt: () => (engine.contact.lostSince ? Date.parse(engine.contact.lostSince) : undefined),
  };
}
