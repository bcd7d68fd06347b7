import { structuredPatch } from 'diff';
import yaml from 'js-yaml';
import type { JsonMap } from '../model/json.js';

const LARGE_INTEGER = new yaml.Type('tag:yaml.org,2002:bigint', {
  kind: 'scalar',
  resolve: () => false,
  predicate: (value) => typeof value === 'bigint',
  represent: String,
});
const SCHEMA = yaml.DEFAULT_SCHEMA.extend({ implicit: [LARGE_INTEGER] });
/** Beyond this the search for the shortest diff takes too long, and the whole text is shown as replaced. */
const MAX_EDITS = 5000;

function yamlOf(content: JsonMap): string {
  if (Object.keys(content).length === 0) return '';
  return yaml.dump(content, {
    schema: SCHEMA,
    sortKeys: true,
    lineWidth: -1,
    noRefs: true,
    noArrayIndent: true,
    skipInvalid: true,
  });
}

/** The hunks of a unified diff of two objects as YAML. Each header ends with the keys that enclose the hunk. */
export function unifiedDiff(before: JsonMap, after: JsonMap, context = 3): string {
  const [oldText, newText] = [yamlOf(before), yamlOf(after)];
  const [oldLines, newLines] = [oldText.split('\n').slice(0, -1), newText.split('\n').slice(0, -1)];
  const patch =
    oldText && newText
      ? structuredPatch('', '', oldText, newText, '', '', { context, maxEditLength: MAX_EDITS })
      : undefined;
  const hunks = patch?.hunks ?? [
    {
      oldStart: Math.min(1, oldLines.length),
      oldLines: oldLines.length,
      newStart: Math.min(1, newLines.length),
      newLines: newLines.length,
      lines: [...oldLines.map((line) => `-${line}`), ...newLines.map((line) => `+${line}`)],
    },
  ];
  return hunks
    .flatMap((hunk) => [
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@ ${enclosingKeys(oldLines, hunk.oldStart - 1)}`.trimEnd(),
      ...hunk.lines,
    ])
    .join('\n');
}

function enclosingKeys(lines: readonly string[], index: number): string {
  const depthOf = (line = ''): number => line.search(/[^ -]/);
  const keys: string[] = [];
  let depth = depthOf(lines[index]);
  for (let at = index - 1; at >= 0 && depth > 0; at--) {
    const own = depthOf(lines[at]);
    if (own < 0 || own >= depth) continue;
    depth = own;
    keys.unshift(lines[at]?.slice(own).split(/:(?: |$)/)[0] ?? '');
  }
  return keys.join('.');
}
