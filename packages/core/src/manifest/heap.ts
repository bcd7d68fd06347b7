import { getHeapStatistics } from 'node:v8';

/** Past this share of its heap, V8 does little but collect garbage, and soon ends the process. */
const USABLE_SHARE = 0.8;

export function heapBytes(): number {
  return getHeapStatistics().heap_size_limit;
}

/** Garbage counts as used, but V8 collects it well before this point unless most of the heap is really in use. */
export function isHeapFull(bytesToCome = 0): boolean {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  return used + bytesToCome > limit * USABLE_SHARE;
}
