import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LOG_GAP, logExcerpt } from '../../src/model/log-excerpt.js';

const repeated = (text, times = 12) => Array.from({ length: times }, (_, index) => `${text}${index}`);
const FRAMES = repeated('\tat org.example.Wiring.step');
const OPTIONS = repeated('  --option-');
const NOISE = repeated('INFO starting ');
const REFUSAL = String.raw`{"msg":"User \"system:serviceaccount:shop:web\" cannot list resource \"pods\" in API group \"\" at the cluster scope"}`;

/** Lines that begin with `>` are those that must be shown above the end. */
test.for([
  ['a trace', [NOISE, '>org.example.StartException: no', FRAMES]],
  [
    'a trace with causes',
    [
      '>org.example.StartException: no',
      FRAMES,
      'Caused by: org.example.BeanException: half',
      FRAMES,
      '\t... 9 more',
      '>Caused by: java.io.IOException: last',
      FRAMES,
      '\t... 3 common frames omitted',
    ],
  ],
  [
    'the later of two traces',
    ['java.lang.Error: harmless', FRAMES, NOISE, '>java.lang.IllegalStateException: no', FRAMES],
  ],
  ['two traces with nothing between', ['java.lang.Error: harmless', FRAMES, '>java.lang.Error: no', FRAMES]],
  ['a message of several lines', ['>org.postgresql.PSQLException: no', '  Detail: more', FRAMES]],
  ['a suppressed exception', ['>java.io.IOException: no', FRAMES, '\tSuppressed: java.lang.Error: aside', FRAMES]],
  ['.NET', ['>Unhandled exception. System.AggregateException: no', '> ---> System.IO.IOException: inner', FRAMES]],
  ['Node', ['  throw err;', '', ">Error: Cannot find module 'pg'", 'Require stack:', '- /app/main.js', FRAMES, '}']],
  ['a panic', [NOISE, '>panic: runtime error: index out of range', '', 'goroutine 1 [running]:', repeated('main.run')]],
  ['a panic after a trace', ['java.lang.Error: harmless', FRAMES, '>fatal error: all goroutines are asleep', NOISE]],
  ['Rust', [">thread 'main' panicked at src/main.rs:2:5:", '>no such setting', repeated('  std::rt::')]],
  ['a usage text', [NOISE, '>flag provided but not defined: -prot', '', 'Usage of /app:', OPTIONS]],
  ['a complaint below a usage text', ['usage: app [-h]', '>app: error: unrecognized arguments', NOISE]],
  ['Python, and then a shutdown', ['Traceback (most recent call last):', '  File "a.py"', ">KeyError: 'HOST'", NOISE]],
  [
    'a fatal line before the errors of a shutdown',
    ['>FATAL: no database', 'error closing cache', '>error closing pool', NOISE],
  ],
  ['a refusal by the API server', [`>${REFUSAL}`, NOISE]],
  [
    'a panic with a frame of the runtime',
    ['>panic: runtime error: nil', 'panic({0x1, 0x2})', '\t/go/src/runtime/panic.go:770 +0x132', repeated('main.run')],
  ],
  [
    'a cause with a long message',
    [
      '>org.example.StartException: no',
      FRAMES,
      '>Caused by: org.flywaydb.FlywayException:',
      repeated('SQL detail '),
      FRAMES,
    ],
  ],
  [
    'a usage text that lists log levels',
    ['>Error: unknown flag', 'Usage:', '  --level  one of error, fatal, panic', OPTIONS],
  ],
  ['Ruby', [">app.rb:3:in `fetch': key not found (KeyError)", repeated('\tfrom app.rb:')]],
  [
    "Go's stack below an error",
    [
      '>2030-01-01T00:00:00Z\tERROR\tsetup\tunable to start',
      'github.com/go-logr/logr.Logger.Error',
      repeated('\t/go/logr.go:'),
    ],
  ],
  ['an error after a harmless trace', ['>java.lang.Error: harmless', FRAMES, '>ERROR no database', NOISE]],
  [
    'levels as settings',
    ['>ERROR no database', 'INFO stderrthreshold=FATAL', 'closed error=nil', 'usage: 12MB', NOISE],
  ],
  ['a level in colour', ['>\x1b[31mERROR\x1b[0m no database', NOISE]],
  ['a level as a number', ['>{"level":50,"msg":"no"}', '{"level":30,"msg":"error count reset"}', NOISE]],
  ['a level as a letter', ['>{"t":1,"s":"E","msg":"no"}', NOISE]],
  ['a short level', ['>[00:00:01 FTL] Host terminated', NOISE]],
  ['a complaint with no level', [">1:M # Can't open the file", NOISE]],
  [
    'a traceback that another follows',
    [
      'Traceback (most recent call last):',
      '  File "a.py"',
      ">ModuleNotFoundError: 'cors'",
      '[ERROR] Worker exited',
      'Traceback (most recent call last):',
      '  File "b.py"',
      '>gunicorn.HaltServer: no',
      '>[ERROR] Shutting down',
      NOISE,
    ],
  ],
  ['no error', [NOISE]],
  ['an error in the last lines', ['error: earlier', NOISE, 'error: this one']],
])('%s', ([, parts]) => {
  const marked = parts.flat();
  const lines = marked.map((line) => line.replace(/^>/, ''));
  const excerpt = logExcerpt(lines, 10);
  expect(excerpt.slice(-10)).toEqual(lines.slice(-10));
  expect(excerpt.slice(0, -10).filter((line) => line !== LOG_GAP)).toEqual(
    marked.flatMap((line) => (line.startsWith('>') ? line.slice(1) : [])),
  );
});

test('an excerpt is short, and keeps the order and the end', () => {
  const line = fc.constantFrom(
    FRAMES[0],
    'Caused by: a',
    'a.Error: b',
    'panic: c',
    'Usage:',
    '',
    'INFO',
    'FATAL d',
    REFUSAL,
  );
  fc.assert(
    fc.property(fc.array(line, { maxLength: 60 }), fc.integer({ min: 1, max: 12 }), (lines, length) => {
      const excerpt = logExcerpt(lines, length);
      expect(excerpt.length).toBeLessThanOrEqual(length + 8);
      expect(excerpt.slice(-length)).toEqual(lines.slice(-length));
      let at = -1;
      for (const each of excerpt.filter((text) => text !== LOG_GAP)) {
        at = lines.indexOf(each, at + 1);
        expect(at).not.toBe(-1);
      }
    }),
    { seed: 22, numRuns: 500 },
  );
});
