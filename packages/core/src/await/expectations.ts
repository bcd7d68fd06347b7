import { isImage, sameRepository } from '../model/image.js';
import { isMap, type Json } from '../model/json.js';
import { containersOf, templateOf } from '../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../model/object.js';
import { kubectl } from '../model/text.js';
import { failed, NOT_OBSERVED, progressing, type Rollout, type Verdict } from '../readiness/verdict.js';
import type { Settings } from './options.js';
import type { Written } from './target.js';

/** A verdict if the object is not in the version that the user is waiting for. Its health is then beside the point. */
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

function superseded(object: KubeObject, message: string): Verdict {
  const verb = /^(Deployment|StatefulSet|DaemonSet)$/.test(object.kind) ? ['rollout', 'history'] : ['describe'];
  return failed({
    reason: 'Superseded',
    message,
    hint: kubectl(object.metadata.namespace, ...verb, labelOf(refOf(object))),
  });
}

function unmetWrite(object: KubeObject, written: Written | undefined): Verdict | undefined {
  const { generation = 0 } = object.metadata;
  if (written?.generation === undefined || generation === written.generation) return undefined;
  if (generation < written.generation) return NOT_OBSERVED;
  const path = written.template && firstDeparture(written.template, templateOf(object) as Json | undefined, 'template');
  return path
    ? superseded(object, `superseded by another change: ${path} no longer has the value that was applied`)
    : undefined;
}

/** The first applied field that the live value lacks. Others may have added fields and named list items. */
function firstDeparture(applied: Json | undefined, live: Json | undefined, path: string): string | undefined {
  const first = (paths: readonly (string | undefined)[]): string | undefined => paths.find(Boolean);
  if (isMap(applied)) {
    return first(
      Object.entries(applied).map(([key, value]) =>
        firstDeparture(value, isMap(live) ? live[key] : undefined, `${path}.${key}`),
      ),
    );
  }
  if (!Array.isArray(applied)) return (applied ?? undefined) === (live ?? undefined) ? undefined : path;
  const items: readonly Json[] = Array.isArray(live) ? live : [];
  if (!applied.every(isMap))
    return items.length === applied.length && applied.every((item, index) => item === items[index]) ? undefined : path;
  return first(
    applied.map((item) => {
      if (items.some((each) => !firstDeparture(item, each, path))) return undefined;
      const namesake = items.find((each) => isMap(each) && item.name !== undefined && each.name === item.name);
      return namesake ? firstDeparture(item, namesake, `${path}[name=${item.name}]`) : path;
    }),
  );
}

function unmetImage(object: KubeObject, expected: readonly string[] = []): Verdict | undefined {
  const running = containersOf(templateOf(object)).map(({ image = '' }) => image);
  if (expected.length === 0 || running.length === 0) return undefined;
  const related = expected.filter((wanted) => running.some((image) => sameRepository(image, wanted)));
  const missing = (related.length > 0 ? related : expected).filter(
    (wanted) => !running.some((image) => isImage(image, wanted)),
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
