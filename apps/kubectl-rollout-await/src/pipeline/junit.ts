import type { ObjectRef, ObjectReport } from '@rollout-await/core';
import { labelOf } from '@rollout-await/core/internal';
import { printable } from '../output/printable.js';
import {
  commandFailureIn,
  diagnosisOf,
  type FinalDocument,
  isDiff,
  resultOf,
  rollbackIn,
  verdictsIn,
} from './document.js';

type Attributes = Readonly<Record<string, string | number | undefined>>;

interface Case {
  readonly attributes: Attributes;
  readonly result?: {
    readonly tag: 'failure' | 'error' | 'skipped';
    readonly attributes: Attributes;
    readonly text?: string;
  };
}

function escaped(text: string): string {
  const lines = text.split('\n').map(printable).join('\n');
  // XML has no way to write these at all.
  return lines
    .replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function element(tag: string, attributes: Attributes, content = ''): string {
  const pairs = Object.entries(attributes).flatMap(([name, value]) =>
    value === undefined ? [] : ` ${name}="${escaped(printable(String(value)))}"`,
  );
  return content ? `<${tag}${pairs.join('')}>${content}</${tag}>` : `<${tag}${pairs.join('')}/>`;
}

function caseAttributes(ref: ObjectRef & Pick<ObjectReport, 'source'>): Attributes {
  return { classname: ref.namespace ?? 'cluster', name: labelOf(ref), file: ref.source?.file, line: ref.source?.line };
}

/** A suite for the run, and another for the rollback that its failure started. */
export function junitOf(document: FinalDocument): string {
  const rollback = rollbackIn(document);
  const suites = [suiteOf(document, 'rollout-await'), ...(rollback ? [suiteOf(rollback, 'rollback')] : [])];
  const sum = (name: keyof Totals): number => suites.reduce((total, { totals }) => total + totals[name], 0);
  const totals = {
    name: 'rollout-await',
    tests: sum('tests'),
    failures: sum('failures'),
    errors: sum('errors'),
    time: sum('time'),
  };
  const content = `${suites.map(({ text }) => `\n  ${text}`).join('')}\n`;
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element('testsuites', totals, content)}\n`;
}

type Totals = Readonly<Record<'tests' | 'failures' | 'errors' | 'time', number>>;

/** A test case for each object. A run that did not pass always has a failure or an error. */
function suiteOf(document: FinalDocument, name: string): { readonly totals: Totals; readonly text: string } {
  const { outcome, durationMs, error, problems = [] } = document;
  const cases = verdictsIn(document).map((object): Case => {
    const objectResult = resultOf(object, document);
    const failure = {
      tag: 'failure',
      attributes: { type: object.reason, message: object.message },
      text: diagnosisOf(object, true),
    } as const;
    const result =
      objectResult === 'failed'
        ? failure
        : objectResult === 'unfinished'
          ? ({ tag: 'skipped', attributes: { message: object.message } } as const)
          : undefined;
    return { attributes: caseAttributes(object), result };
  });
  for (const problem of problems) {
    cases.push({
      attributes: { ...caseAttributes(problem), name: `${labelOf(problem)} can be written` },
      result: { tag: 'error', attributes: { type: problem.reason, message: problem.message }, text: problem.advice },
    });
  }
  const tally = (tag: string): number => cases.filter(({ result }) => result?.tag === tag).length;
  // A diff that finds differences has not failed.
  const hasPassed = isDiff(document) ? outcome !== 'error' : outcome === 'ready';
  if (!hasPassed && tally('failure') + tally('error') === 0) {
    cases.push({
      attributes: { classname: 'rollout-await', name: 'run' },
      result: {
        tag: 'error',
        attributes: {
          type: error?.reason ?? outcome,
          message: error?.message ?? commandFailureIn(document) ?? outcome,
        },
      },
    });
  }

  const totals = {
    tests: cases.length,
    failures: tally('failure'),
    errors: tally('error'),
    time: durationMs / 1000,
  };
  const lines = cases.map(
    ({ attributes, result }) =>
      `\n    ${element('testcase', attributes, result && element(result.tag, result.attributes, escaped(result.text ?? '')))}`,
  );
  return {
    totals,
    text: element('testsuite', { name, ...totals, skipped: tally('skipped') }, `${lines.join('')}\n  `),
  };
}
