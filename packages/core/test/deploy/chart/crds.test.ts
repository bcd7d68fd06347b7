import { expect, test } from 'vitest';
import { withSeparators } from '../../../src/deploy/chart/crds.js';
import { parseDocuments } from '../../../src/manifest/parse.js';

const file = (name) => `apiVersion: v1\nkind: ${name}\nspec:\n  kind: nested\n`;

test.for([
  ['files with nothing between them', [file('A'), file('B')]],
  ['files that begin with a separator', [`---\n${file('A')}`, `---\n${file('B')}`]],
  ['a file that begins with a comment', [file('A'), `# generated\n${file('B')}`]],
  ['a file that begins with its kind', [file('A'), 'kind: B\napiVersion: v1\n']],
  ['YAML and JSON', [file('A'), JSON.stringify({ kind: 'B', spec: {} }, null, 2)]],
  ['one line of JSON, and YAML', ['{"kind":"A"}', file('B')]],
  ['a file with a byte order mark', [file('A'), `\uFEFF${file('B')}`]],
])('%s are two documents', ([, files]) => {
  const documents = parseDocuments(withSeparators(files.join('\n')), 'crds');
  expect(documents.map(({ value }) => value.kind)).toEqual(['A', 'B']);
});
