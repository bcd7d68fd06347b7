import type { Fault, FaultPlan } from './fault.js';

/** Numbers from 0 up to 1. The same seed gives the same sequence. */
export function seededRandom(seed: number): () => number {
  let counter = Math.imul(seed, 0x2c1b3c6d);
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

const OF_ANY_REQUEST: readonly Fault[] = [
  { type: 'cut' },
  { type: 'lostAnswer' },
  { type: 'truncate', isCut: true },
  { type: 'truncate', isCut: false },
  { type: 'empty' },
  { type: 'status', code: 429, retryAfter: 1 },
  { type: 'status', code: 500 },
  { type: 'status', code: 504 },
  { type: 'page', code: 502 },
  { type: 'page', code: 503 },
];

const OF_A_WATCH: readonly Fault[] = [
  ...OF_ANY_REQUEST,
  { type: 'empty' },
  { type: 'status', code: 410 },
  { type: 'watchError', code: 410 },
  { type: 'watchError', code: 500 },
];

/** Spoils that share of the requests with passing faults, and cuts half of the other lists into pages of two. */
export function randomFaults(random: () => number, share: number): FaultPlan {
  return ({ isWatch, query }) => {
    const faults = isWatch ? OF_A_WATCH : OF_ANY_REQUEST;
    if (random() < share) return faults[Math.floor(random() * faults.length)];
    if (query.has('continue') && random() < share) return { type: 'status', code: 410 };
    return query.has('limit') && random() < 0.5 && { type: 'smallPages', size: 2 };
  };
}
