import { firstDifferingField } from '../../../model/applied-fields.js';
import { hintFor } from '../../../model/hint.js';
import { matchesImage, sameRepository } from '../../../model/image.js';
import type { Json } from '../../../model/json.js';
import { containersOf, templateOf } from '../../../model/kinds.js';
import type { KubeObject } from '../../../model/object.js';
import {
  failed,
  NOT_OBSERVED,
  progressing,
  type Rollout,
  type Verdict,
  withWarnings,
} from '../../readiness/verdict.js';
import type { Settings } from '../options.js';
import type { Written } from '../target.js';

/**
 * Returns a verdict if the object does not have the spec, image or revision that is awaited. Its health is then
 * irrelevant.
 */
export function unmetExpectation(
  object: KubeObject,
  rollout: Rollout | undefined,
  written: Written | undefined,
  settings: Settings,
): Verdict | undefined {
  return (
    unmetWrite(object, written) ??
    unmetImage(object, settings.expectImages) ??
    unmetRevision(object, rollout, settings.revision)
  );
}

/** How long to wait for Stakater's Reloader to restart a workload whose ConfigMap or Secret this run has changed. */
const RELOADER_MS = 10_000;

/**
 * Holds back a `ready` verdict until Reloader has restarted the workload, since the ready pods still have the old
 * values.
 */
export function awaitReloader(verdict: Verdict, { metadata }: KubeObject, written: Written | undefined): Verdict {
  if (verdict.state !== 'ready' || !written?.awaitsReloader || metadata.generation !== written.generation)
    return verdict;
  const next: Verdict = {
    ...withWarnings(verdict, ['if Reloader does not run here, remove its annotation, and restart the workload']),
    state: 'unverified',
    reason: 'AwaitingRestart',
    message: 'Reloader was not seen to restart it, so its pods may have the old settings',
  };
  return progressing('AwaitingRestart', 'waiting for Reloader to restart it', {
    replicas: verdict.replicas,
    hold: { id: 'reloader', remainingMs: RELOADER_MS, limitMs: RELOADER_MS, next },
  });
}

export function superseded(object: KubeObject, message: string): Verdict {
  const verb = /^(Deployment|StatefulSet|DaemonSet)$/.test(object.kind) ? 'rollout history' : 'describe';
  return failed({ reason: 'Superseded', message, hint: hintFor(verb, object.kind, object.metadata) });
}

function unmetWrite(object: KubeObject, written: Written | undefined): Verdict | undefined {
  const { generation = 0 } = object.metadata;
  if (written?.generation === undefined || generation === written.generation) return undefined;
  if (generation < written.generation) return NOT_OBSERVED;
  const path =
    written.template && firstDifferingField(written.template, templateOf(object) as Json | undefined, 'template');
  return path
    ? superseded(object, `superseded by another change: ${path} no longer has the value that was applied`)
    : undefined;
}

function unmetImage(object: KubeObject, expected: readonly string[] = []): Verdict | undefined {
  const running = containersOf(templateOf(object)).map(({ image = '' }) => image);
  if (expected.length === 0 || running.length === 0) return undefined;
  const related = expected.filter((wanted) => running.some((image) => sameRepository(image, wanted)));
  const missing = (related.length > 0 ? related : expected).filter(
    (wanted) => !running.some((image) => matchesImage(image, wanted)),
  );
  if (missing.length === 0) return undefined;
  return progressing('ImageNotExpected', `the template runs ${running.join(', ')}, not yet ${missing.join(', ')}`);
}

function unmetRevision(
  object: KubeObject,
  rollout: Rollout | undefined,
  pinned: number | undefined,
): Verdict | undefined {
  if (!pinned || !rollout?.revision) return undefined;
  const revision = rollout.revision();
  if (!revision) return progressing('RevisionUnknown', `waiting for revision ${pinned}; the present one is not known`);
  if (revision < pinned)
    return progressing('RevisionPending', `at revision ${revision}, waiting for revision ${pinned}`);
  return revision > pinned ? superseded(object, `revision ${pinned} is superseded by revision ${revision}`) : undefined;
}
