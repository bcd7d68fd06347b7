import { existsSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import type { Place } from '@rollout-await/core';
import { printable } from '../output/printable.js';
import { rollbackText } from '../output/release-text.js';
import { nameOf } from '../output/wording.js';
import {
  commandFailureIn,
  diagnosisOf,
  type FinalDocument,
  findingsIn,
  resultOf,
  rollbackIn,
  verdictsIn,
} from './document.js';

interface Annotation {
  readonly title: string;
  readonly text: string;
  readonly place?: Place | undefined;
}

const PLUGIN = 'kubectl rollout-await';
/** The runner keeps only this many annotations of each level in a step (actions/runner `ExecutionContext.cs`). */
const MAX_OF_LEVEL = 10;
const MAX_NAMED = 30;

/** Workflow commands that put each failure on its manifest. Annotations are seen more widely than logs, so they hold no log lines. */
export function annotationsOf(
  document: FinalDocument,
  namespace: string | undefined,
  workspace: string,
): readonly string[] {
  const rollback = rollbackIn(document);
  const failedRollback = rollback?.outcome === 'ready' ? undefined : rollback;
  const documents = failedRollback ? [document, failedRollback] : [document];
  const errors = [
    // It comes first, since other commands of the step may have used up some of the limit.
    ...(failedRollback ? [{ title: PLUGIN, text: rollbackText(failedRollback) }] : []),
    ...documents.flatMap((each) => errorsIn(each, namespace)),
  ];
  const warnings = documents.flatMap(findingsIn).map(({ object, cause }) => ({
    title: `${nameOf(object, namespace)}: ${cause.reason}`,
    text: [cause.message, cause.advice].filter(Boolean).join('\n'),
    place: cause.source,
  }));
  return [
    ...withinLimit(errors).map((each) => commandOf('error', each, workspace)),
    ...withinLimit(warnings).map((each) => commandOf('warning', each, workspace)),
  ];
}

function errorsIn(document: FinalDocument, namespace: string | undefined): readonly Annotation[] {
  const { error, problems = [] } = document;
  const failed = verdictsIn(document).filter((object) => resultOf(object, document) === 'failed');
  const errors = [
    ...problems.map((each) => ({
      title: `${nameOf(each, namespace)}: ${each.reason}`,
      text: [each.message, each.advice].filter(Boolean).join('\n'),
      place: each.source,
    })),
    ...failed.map((each) => ({
      title: `${nameOf(each, namespace)}: ${each.reason}`,
      text: `${each.message}\n\n${diagnosisOf(each, false)}`.trim(),
      place: each.source,
    })),
  ];
  const text = error?.message ?? commandFailureIn(document);
  return errors.length === 0 && text ? [{ title: PLUGIN, text, place: error?.source }] : errors;
}

/** If there are too many annotations, the last one lists the titles of those that are left out. */
function withinLimit(annotations: readonly Annotation[]): readonly Annotation[] {
  if (annotations.length <= MAX_OF_LEVEL) return annotations;
  const rest = annotations.slice(MAX_OF_LEVEL - 1);
  const titles = rest.slice(0, MAX_NAMED).map(({ title }) => title);
  const text = [`${rest.length} more are in the log of this step, among them:`, ...titles].join('\n');
  return [...annotations.slice(0, MAX_OF_LEVEL - 1), { title: PLUGIN, text }];
}

function commandOf(level: 'error' | 'warning', { title, text, place }: Annotation, workspace: string): string {
  // Standard input, a URL and a kustomization have no line in the repository.
  const inFile =
    place && existsSync(place.file)
      ? { file: relative(workspace, resolve(place.file)).split(sep).join('/'), line: place.line }
      : {};
  const properties = Object.entries({ ...inFile, title }).map(
    ([name, value]) => `${name}=${printable(String(value)).replace(/[%:,]/g, encodeURIComponent)}`,
  );
  const message = text.split('\n').map(printable).join('\n');
  return `::${level} ${properties.join(',')}::${message.replace(/[%\n]/g, encodeURIComponent)}`;
}
