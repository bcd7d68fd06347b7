import { Masker } from '../../mask/masker.js';
import { POD } from '../../model/kinds.js';
import type { KubeObject, ObjectRef } from '../../model/object.js';
import type { ObjectReport } from '../../model/report.js';
import type { Engine } from '../engine/engine.js';
import { mayBeQuoted, podIn, podsQuotedIn } from '../snapshot/quoted-pods.js';
import { type EventList, eventsOf } from './events.js';
import type { Identity } from './identity.js';
import { type Inspection, inspect } from './inspection.js';
import { type NextStep, nextStepFor } from './next-step.js';
import { overviewOf, type Watched } from './overview.js';
import type { Family, Revision } from './revisions.js';
import { type TemplateChange, templateChange } from './template-change.js';
import { wholeObject, type Yaml, yamlOf } from './yaml.js';

/** All that a view may ask about a run's present state. The answers are plain data, with every text masked. */
export interface ReadModel {
  /** The targets that have a verdict, the unhealthy first. */
  overview(): readonly Watched[];
  /** A target's revisions and pods. `now` is the server's time. */
  inspect(key: string, now: number): Inspection;
  /** What the new revision changed: against `old`, or else the one that still serves, or else the one before. */
  templateChange(family: Family, old?: Revision): TemplateChange | undefined;
  eventsOf(objects: readonly Identity[]): EventList;
  yamlOf(object: ObjectRef): Yaml;
  /** The write that would take a target further, if there is one. */
  nextStepFor(report: ObjectReport, now: number): NextStep | undefined;
  /** The server's time, in epoch milliseconds, when contact was lost. `undefined` while there is contact. */
  contactLostAt(): number | undefined;
}

/** A text that may quote one of these pods is held back until `areLearnt` says that the masker knows their Secrets. */
export function readModelOf(
  engine: Engine,
  masker = new Masker(),
  areLearnt: (pods: readonly KubeObject[]) => boolean = () => true,
): ReadModel {
  const { snapshot } = engine;
  let cache = {
    version: masker.version,
    reports: new WeakMap<object, ObjectReport>(),
    lines: new WeakMap<object, readonly string[]>(),
  };
  const current = (): typeof cache => {
    if (cache.version !== masker.version)
      cache = { version: masker.version, reports: new WeakMap(), lines: new WeakMap() };
    return cache;
  };
  const masked = (report: ObjectReport): ObjectReport => {
    if (!areLearnt(podsQuotedIn(report, snapshot)))
      return { ...report, causes: report.causes.map(({ logs: _, ...cause }) => ({ ...cause, message: '' })) };
    const { reports } = current();
    const result = reports.get(report) ?? masker.outgoing(report);
    reports.set(report, result);
    return result;
  };
  const mayShow = (objects: readonly Pick<Identity, 'kind' | 'namespace' | 'name'>[]): boolean =>
    areLearnt(
      objects
        .flatMap(({ kind, namespace, name }) => (kind === POD.kind && podIn(snapshot, namespace, name)) || [])
        .filter(mayBeQuoted),
    );

  return {
    overview: () => overviewOf(engine).map((watched) => ({ ...watched, report: masked(watched.report) })),
    inspect: (key, now) => inspect(snapshot, key, now),
    templateChange: (family, old) => templateChange(family, masker, old),
    eventsOf(objects) {
      const list = eventsOf(snapshot, objects);
      return mayShow(objects)
        ? { ...list, events: masker.outgoing(list.events) }
        : { ...list, events: [], coverage: 'pending' };
    },
    yamlOf(ref) {
      const { object, ...availability } = wholeObject(snapshot, ref);
      if (!object) return { ...availability, lines: [] };
      if (!areLearnt([object])) return { ...availability, lines: [], coverage: 'pending' };
      // An object is laid out once for each of its versions, and not for each frame.
      const { lines } = current();
      if (!lines.has(object)) lines.set(object, yamlOf(object, masker));
      return { ...availability, lines: lines.get(object) ?? [] };
    },
    nextStepFor: (report, now) => nextStepFor(snapshot, report, now),
    contactLostAt: () => (engine.contact.lostSince ? Date.parse(engine.contact.lostSince) : undefined),
  };
}
