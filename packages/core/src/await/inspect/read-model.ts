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
import type { Revision, RevisionsAndPods } from './revisions.js';
import { type TemplateChange, templateChange } from './template-change.js';
import { maskedYamlLines, wholeObject, type Yaml } from './yaml.js';

/** All that a view may ask about a run's present state. The answers are plain data, with every text masked. */
export interface ReadModel {
  /** The targets that have a verdict, the unhealthy first. */
  overview(): readonly Watched[];
  /** Whether some target has no verdict yet, and so is missing from the overview. */
  hasUnjudgedTargets(): boolean;
  /** A target's revisions and pods. `now` is the server's time. */
  inspect(key: string, now: number): Inspection;
  /** What the new revision changed: against `old`, or else the one that still serves, or else the one before. */
  templateChange(inspected: RevisionsAndPods, old?: Revision): TemplateChange | undefined;
  eventsOf(objects: readonly Identity[]): EventList;
  yamlOf(object: ObjectRef): Yaml;
  /** The write that the `a` key offers for a target, if any would help. */
  nextStepFor(report: ObjectReport, now: number): NextStep | undefined;
  /** The server's time, in epoch milliseconds, when contact was lost. `undefined` while there is contact. */
  contactLostAt(): number | undefined;
}

interface ReadModelOptions {
  /** Whether the masker knows these pods' Secrets. Until it does, text that may quote the pods is withheld. */
  readonly areSecretsLoaded?: (pods: readonly KubeObject[]) => boolean;
  /** Read the release's record even for a healthy member, to number its revisions. */
  readonly readsRelease?: boolean;
}

export function readModelOf(
  engine: Engine,
  masker = new Masker(),
  { areSecretsLoaded = () => true, readsRelease }: ReadModelOptions = {},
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
    if (!areSecretsLoaded(podsQuotedIn(report, snapshot)))
      return { ...report, causes: report.causes.map(({ logs: _, ...cause }) => ({ ...cause, message: '' })) };
    const { reports } = current();
    const result = reports.get(report) ?? masker.outgoing(report);
    reports.set(report, result);
    return result;
  };
  const mayShow = (objects: readonly Pick<Identity, 'kind' | 'namespace' | 'name'>[]): boolean =>
    areSecretsLoaded(
      objects
        .flatMap(({ kind, namespace, name }) => (kind === POD.kind && podIn(snapshot, namespace, name)) || [])
        .filter(mayBeQuoted),
    );

  return {
    overview: () => overviewOf(engine).map((watched) => ({ ...watched, report: masked(watched.report) })),
    hasUnjudgedTargets: () => engine.targetTable.counts.unread > 0,
    inspect: (key, now) => inspect(snapshot, key, now, readsRelease),
    templateChange: (inspected, old) => templateChange(inspected, masker, old),
    eventsOf(objects) {
      const list = eventsOf(snapshot, objects);
      return mayShow(objects)
        ? { ...list, events: masker.outgoing(list.events) }
        : { ...list, events: [], coverage: 'pending' };
    },
    yamlOf(ref) {
      const { object, ...readState } = wholeObject(snapshot, ref);
      if (!object) return { ...readState, lines: [] };
      if (!areSecretsLoaded([object])) return { ...readState, lines: [], coverage: 'pending' };
      // The YAML is cached, so that it is made once for each version of the object and not for each frame.
      const { lines } = current();
      if (!lines.has(object)) lines.set(object, maskedYamlLines(object, masker));
      return { ...readState, lines: lines.get(object) ?? [] };
    },
    nextStepFor: (report, now) => nextStepFor(snapshot, report, now),
    contactLostAt: () => (engine.connection.lostSince ? Date.parse(engine.connection.lostSince) : undefined),
  };
}
