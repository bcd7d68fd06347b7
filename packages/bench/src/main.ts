import { cpus, totalmem } from 'node:os';
import { VersionApi } from '@kubernetes/client-node';
import { applyChanged, diffChanged, manyFinished, oneFinished } from './against-peers.js';
import { crowded, fleet, largeRelease, largeSet, manyNamespaces } from './at-scale.js';
import { runOverhead, timeToCause } from './other-tools.js';
import { preflight } from './preflight.js';
import { type Result, tablesOf } from './result.js';
import { type Rig, ROUND_TRIP_MS, startRig } from './rig.js';
import { applyThrottled } from './throttled.js';
import { quiet, reaction } from './while-waiting.js';
import { whyBroken } from './why.js';

// The large ones come last, as they leave the control plane busy.
const BENCHMARKS: Readonly<Record<string, (rig: Rig) => Promise<Result>>> = {
  one: oneFinished,
  reaction,
  quiet,
  apply: applyChanged,
  diff: diffChanged,
  throttled: applyThrottled,
  preflight,
  run: runOverhead,
  cause: timeToCause,
  many: manyFinished,
  why: whyBroken,
  large: largeSet,
  release: largeRelease,
  namespaces: manyNamespaces,
  crowded,
  fleet,
};

const wanted = process.argv.slice(2);
if (process.platform !== 'linux' || wanted.some((name) => !(name in BENCHMARKS))) {
  console.error(`Usage, on Linux: npm run bench [-- ${Object.keys(BENCHMARKS).join(' ')}]`);
  process.exit(2);
}

const rig = await startRig();
const results: Result[] = [];
try {
  const { gitVersion } = await rig.api.typed(VersionApi).getCode();
  const machine = `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`${machine}; Node ${process.version}; Kubernetes ${gitVersion}; ${ROUND_TRIP_MS} ms round trip\n`);
  for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
    if (wanted.length > 0 && !wanted.includes(name)) continue;
    console.error(`Measuring ${name}...`);
    const result = await benchmark(rig);
    results.push(result);
    for (const { what, value, unit } of result.figures) console.error(`  ${what}: ${value.toFixed(2)}${unit}`);
  }
} finally {
  console.log(`\n${tablesOf(results)}`);
  await rig.stop();
}
