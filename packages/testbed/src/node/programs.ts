import type { Machine } from './machine.js';

type Program = (args: readonly string[], machine: Machine, print: (text: string) => void) => number;

const operands = (args: readonly string[]): string[] => args.filter((arg) => !arg.startsWith('-'));
const option = (args: readonly string[], flag: string): string | undefined =>
  args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined;

/** A program that tries each path, and fails if any attempt returns an error message. */
function perPath(attempt: (path: string, ...rest: Parameters<Program>) => string | undefined): Program {
  return (args, machine, print) => {
    let code = 0;
    for (const path of operands(args)) {
      const error = attempt(path, args, machine, print);
      if (error === undefined) continue;
      print(`${error}\n`);
      code = 1;
    }
    return code;
  };
}

const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', e: '\x1b', a: '\x07', '\\': '\\' };

function unescaped(text: string): string {
  return text.replace(/\\(?:(0[0-7]{0,3})|(.))/g, (whole, octal?: string, letter?: string) =>
    octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[letter ?? ''] ?? whole),
  );
}

const test: Program = (args, machine, print) => {
  const negated = args[0] === '!';
  const [flag = '', path] = args.slice(negated ? 1 : 0);
  if (/^-[efd]$/.test(flag) && path) return (machine.read(path) === undefined) === negated ? 0 : 1;
  print('testbed: test supports only -e, -f and -d\n');
  return 2;
};

/** The programs that finish at once. Those that wait or end the shell are in `process.ts`. */
export const PROGRAMS: ReadonlyMap<string, Program> = new Map(
  Object.entries<Program>({
    true: () => 0,
    false: () => 1,
    test,
    '[': test,
    echo(args, _, print) {
      const flags = /^-[ne]+$/.test(args[0] ?? '') ? (args[0] ?? '') : '';
      const line = args.slice(flags ? 1 : 0).join(' ');
      print((flags.includes('e') ? unescaped(line) : line) + (flags.includes('n') ? '' : '\n'));
      return 0;
    },
    httpd(args, machine) {
      machine.served.set(Number(option(args, '-p') ?? 80), option(args, '-h') ?? '/');
      return 0;
    },
    touch: perPath((path, _, machine) => void machine.write(path, machine.read(path) ?? '')),
    mkdir: perPath((path, args, machine) =>
      machine.read(path) === undefined || args.includes('-p')
        ? void machine.write(path, '')
        : `mkdir: can't create directory '${path}': File exists`,
    ),
    rm: perPath((path, args, machine) =>
      machine.remove(path) || args.includes('-f') ? undefined : `rm: can't remove '${path}': No such file or directory`,
    ),
    cat: perPath((path, _, machine, print) => {
      const content = machine.read(path);
      return content === undefined ? `cat: can't open '${path}': No such file or directory` : void print(content);
    }),
  }),
);
