import { setFlagsFromString } from 'node:v8';

const LARGE_SET = 1000;

/**
 * Most of a large run's memory is garbage, since V8 lets the heap grow to four times what is in use.
 * A set that is known to be small is left alone: after any change of flags, Node compiles its own modules anew.
 */
export function spareMemory(objects = LARGE_SET): void {
  if (objects >= LARGE_SET) setFlagsFromString('--optimize-for-size');
}
