import { setTimeout as sleep } from 'node:timers/promises';

export function quantile(values: ArrayLike<number>, share: number): number {
  const value = Float64Array.from(values).sort()[Math.floor(values.length * share)];
  if (value === undefined) throw new Error('Nothing was measured.');
  return value;
}

export const median = (values: ArrayLike<number>): number => quantile(values, 0.5);

/**
 * Measures each subject in turn, round after round, so that a change in the machine's load falls on all alike.
 * Returns each one's median of every figure.
 */
export async function interleave<Subject, Key extends string>(
  rounds: number,
  subjects: readonly (Subject | undefined)[],
  measure: (subject: Subject) => Promise<Record<Key, number>>,
): Promise<Medians<Subject, Key>> {
  const samples = new Map<Subject | undefined, Record<Key, number>[]>();
  for (let round = 0; round < rounds; round++) {
    for (const subject of subjects) {
      if (subject !== undefined)
        samples.set(subject, [...(samples.get(subject) ?? []), await measure(subject)]);
    }
  }
  const medianOf = (subject: Subject | undefined, key: Key) =>
    subject === undefined ? undefined : median(samples.get(subject)?.map((sample) => sample[key]) ?? []);
  const keys = Object.keys([...samples.values()][0]?.[0] ?? {});
  return Object.assign(medianOf, { keys }) as Medians<Subject, Key>;
}

interface Medians<Subject, Key> {
  keys: Key[];
  (subject: Subject, key: Key): number;
  (subject: Subject | undefined, key: Key): number | undefined;
}

/** In milliseconds. */
export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Returns the processor milliseconds that the work took, over all of this process's threads. */
export async function cpuTimed(work: () => unknown): Promise<number> {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

/** Asks until there is an answer, and returns it. */
export async function poll<T>(what: string, ask: () => T | Promise<T>, everyMs = 5): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(everyMs)) {
    const answer = await ask();
    if (answer) return answer;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

/** Reads a gauge once a second for as long as `work` takes. */
export async function gauge<T>(read: () => T, work: Promise<unknown>): Promise<T[]> {
  const readings: T[] = [];
  const over = work.then(() => true);
  while (!(await Promise.race([over, sleep(1000, false)]))) readings.push(read());
  return readings;
}

/**
 * Divides the median of the last quarter of the readings by that of the third. A level gauge gives 1 after any
 * warm-up.
 */
export function lateGrowth(readings: number[]): number {
  const quarter = Math.floor(readings.length / 4);
  return median(readings.slice(-quarter)) / median(readings.slice(-2 * quarter, -quarter));
}
