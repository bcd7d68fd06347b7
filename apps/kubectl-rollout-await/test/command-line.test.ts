import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { helpFor } from '../src/command-line/help.js';
import { parseCommandLine } from '../src/command-line/parse.js';
import { COMMANDS } from '../src/commands/all.js';
import { flagsOf } from '../src/commands/command.js';

const parse = (line) => parseCommandLine(line.split(' '));

test.each([
  ['deploy/web -nshop -ojson', 'wait', ['deploy/web'], { namespace: 'shop', output: 'json' }],
  ['-n apply deploy web', 'wait', ['deploy', 'web'], { namespace: 'apply' }],
  ['-n shop apply -Rf k8s -f -', 'apply', [], { namespace: 'shop', recursive: true, filename: ['k8s', '-'] }],
  ['wait job 007 -l=a=b -v 6', 'wait', ['job', '007'], { selector: 'a=b', v: 6 }],
  ['job migrate --timeout 1m --timeout=1m30s', 'wait', ['job', 'migrate'], { timeout: 90_000 }],
  ['--keep-going deploy --fail-fast=false', 'wait', ['deploy'], { 'keep-going': true, 'fail-fast': false }],
  ['migrate --dry-run cm/a', 'migrate', ['cm/a'], { 'dry-run': 'server' }],
  ['help diff', 'diff', [], { help: true }],
  ['cm help 1e3 0x10 1.10', 'wait', ['cm', 'help', '1e3', '0x10', '1.10'], {}],
  ['cm --strict true', 'wait', ['cm', 'true'], { strict: true }],
  ['--filename -dash.json why', 'why', [], { filename: ['-dash.json'] }],
])('%s', (line, name, operands, values) => {
  const parsed = parse(line);
  expect([parsed.command.name, parsed.operands, parsed.values]).toEqual([name, operands, values]);
});

test.each(["'a' in data && data.a == 'b'", '"a" == "b"', '"', "it's"])('the value %s keeps its quotes', (value) => {
  const { values } = parseCommandLine(['cm/a', '--ready-when', value, `--for=${value}`, `--for=${value}`]);
  expect(values).toEqual({ 'ready-when': value, for: [value, value] });
});

test.each([
  ['aply -f k8s', 'unknown command "aply". Did you mean "apply"?'],
  ['wyh deploy/web --x', 'unknown flag --x'],
  ['migrat deploy/web', 'Did you mean "migrate"?'],
  ['deploy/web --timout=1s', 'Did you mean --timeout?'],
  ['deploy/web --force-conflicts', '--force-conflicts is not a flag of wait. It is a flag of apply, diff, rollback.'],
  ['apply -f k8s --wait=flase', '--wait must be true or false'],
  ['apply -f k8s --dry-run=client', '--dry-run must be server or none'],
  ['migrate --all --dry-run=client', '--dry-run must be server or none'],
  ['deploy/web --timeout 30', '--timeout must be a duration with a unit'],
  ['diff -f k8s --strict', 'Did you mean --preflight=strict?'],
  ['deploy/web --constructor', 'unknown flag --constructor'],
  ['deploy/web --context=', '--context is empty'],
  ['deploy/web -n --all', '--namespace needs a value'],
])('%s is refused', (line, message) => {
  expect(() => parse(line)).toThrow(message);
});

test.each(COMMANDS.map((command) => [command.name, command]))(
  'help for %s opens with examples that parse, and fits two screens',
  async (_, command) => {
    const lines = (await helpFor(command)).split('\n');
    expect(lines[2]).toBe('Examples:');
    expect(lines.filter((line) => line.length > 80)).toEqual([]);
    expect(lines.length).toBeLessThanOrEqual(90);
    for (const [words] of command.examples) expect(parse(words).command).toBe(command);
  },
);

test('the manual names every flag', () => {
  const manual = readFileSync(new URL('../../../docs/commands.md', import.meta.url), 'utf8');
  const names = new Set(COMMANDS.flatMap((command) => Object.keys(flagsOf(command))));
  expect([...names].filter((name) => !new RegExp(`-${name}[\`= ]`).test(manual))).toEqual([]);
});
