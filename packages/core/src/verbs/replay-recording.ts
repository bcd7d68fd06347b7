import { Engine } from '../await/engine/engine.js';
import { runEngine } from '../await/engine/run.js';
import { readModelOf } from '../await/inspect/read-model.js';
import type { Recording } from '../await/recording/format.js';
import { Player } from '../await/recording/player.js';
import type { CoverageOf } from '../await/snapshot/evidence.js';
import { isLookup } from '../await/snapshot/lookups.js';
import { Masker } from '../mask/masker.js';
import { InputError } from '../model/errors.js';
import { groupKindOf, keyOf, type Place } from '../model/object.js';
import type { ObjectReport, Report } from '../model/report.js';
import type { Observation } from '../observation.js';

interface ReplayOptions {
  /** How many times faster than real time to play; 0 plays without delay. */
  readonly speed: number;
  readonly signal?: AbortSignal;
}

/** Runs a recording through the engine that judges a cluster. */
export function replay(recording: Recording, { speed, signal }: ReplayOptions): Observation {
  const { header, report } = recording;
  const engine: Engine = new Engine(
    header.settings,
    coverageFor(recording, (_, id) => engine.snapshot.coverage(id)),
    header.namespace ? 'namespaces' : 'cluster',
  );
  const player = new Player(recording, speed, signal);
  const masker = new Masker();
  return {
    model: readModelOf(engine, masker),
    isWatch: header.settings.mode === 'follow',
    context: header.context,
    namespace: header.namespace,
    playback: player,
    async *events(afterStep) {
      try {
        for await (const event of runEngine(engine, player, () => afterStep?.())) {
          player.sawChange();
          yield masker.outgoing(
            event.kind === 'Report' && report && !signal?.aborted ? withWrites(event, report) : event,
          );
        }
      } catch (error) {
        throw withLine(error, { file: recording.file, line: player.line });
      }
    },
    now: () => player.now,
    want: () => undefined,
    async *logs({ namespace, pod, container }) {
      const uid = engine.snapshot.get(keyOf({ apiVersion: 'v1', kind: 'Pod', namespace, name: pod }))?.metadata.uid;
      yield engine.snapshot.logs(`${uid}/${container}`)?.lines ?? [];
    },
  };
}

/** The check of each line cannot know every field that a rule reads, so the engine may still meet damage. */
function withLine(error: unknown, place: Place): unknown {
  if (error instanceof InputError) return error.place ? error : new InputError(error.message, place);
  const reason = error instanceof Error ? error.message : String(error);
  return new InputError(
    `the recording is damaged, on this line or an earlier one (${reason}). Use another copy.`,
    place,
  );
}

/** The engine may ask for objects that the recorded run did not. That is answered from whatever was read of the kind. */
function coverageFor({ answered, report }: Recording, recorded: CoverageOf): CoverageOf {
  const kindsRead = new Set([...answered].flatMap(([id, wasRead]) => (wasRead ? id.split('|', 1) : [])));
  // Where the run ended before its targets had been read, a question may simply not have been answered yet.
  if (!report || kindsRead.size === 0 || report.objects.some(({ reason }) => reason === 'NotRead'))
    return (need, id) => (isLookup(need) && !answered.has(id) ? 'read' : recorded(need, id));
  return (need, id) => {
    if (answered.has(id)) return recorded(need, id);
    return kindsRead.has(groupKindOf(need)) ? 'read' : { refused: 'not in the recording' };
  };
}

/** Adds from the recorded report what the engine cannot work out: what `apply` wrote, and what was refused. */
function withWrites(judged: Report, recorded: Report): Report {
  const verdicts = new Map(judged.objects.map((object) => [keyOf(object), object]));
  const isCutShort = recorded.objects.some(({ reason }) => reason === 'NotWritten' || reason === 'WriteUnanswered');
  const { release, kept, rollback } = recorded;
  const isApply = isCutShort || release !== undefined || recorded.objects.some(({ change }) => change);
  // The engine never saw the values that show an overwrite by another run.
  const isOverwritten = (object: ObjectReport): boolean =>
    isApply && object.reason === 'Superseded' && verdicts.get(keyOf(object))?.reason !== 'Superseded';
  const objects = isApply
    ? recorded.objects.map((object) => (isOverwritten(object) ? object : { ...object, ...verdicts.get(keyOf(object)) }))
    : judged.objects;
  // A release also prunes and writes its record, and the engine does not see whether those succeeded.
  const isDecidedByRelease =
    release && judged.outcome !== 'failed' && (judged.outcome === 'ready' || recorded.outcome === 'ready');
  const keepsRecordedOutcome = isCutShort || isDecidedByRelease || recorded.objects.some(isOverwritten);
  return {
    ...judged,
    objects,
    ...(isApply && { durationMs: recorded.durationMs }),
    ...(release && { release }),
    ...(kept && { kept }),
    ...(recorded.run && { run: judged.run ?? recorded.run }),
    ...(rollback && { rollback }),
    ...(keepsRecordedOutcome && { outcome: recorded.outcome }),
    ...(recorded.problems && { outcome: recorded.outcome, problems: recorded.problems, error: recorded.error }),
  };
}
