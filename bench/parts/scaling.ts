import { atMost, compared } from '../support/figures.ts';
import { type Benchmark, scoped } from '../support/part.ts';
import { cpuTimed, interleave } from '../support/sampling.ts';
import { inputs } from './scaling-inputs.ts';

/** Quick work is repeated until it has taken this long, so that the clock can tell. */
const SAMPLE_MS = 30;

async function costOf(work: () => unknown): Promise<{ milliseconds: number }> {
  let times = 0;
  const total = await cpuTimed(async () => {
    for (const end = performance.now() + SAMPLE_MS; performance.now() < end; times++) await work();
  });
  return { milliseconds: total / times };
}

export const scaling: Benchmark = async function* (outer) {
  for (const { what, size, prepare } of inputs) {
    yield await scoped(outer, async (bench) => {
      const [large, small] = [await prepare(10 * size, bench), await prepare(size, bench)];
      await interleave(2, [large, small], costOf); // Warms up.
      const medians = await interleave(bench.rounds, [large, small], costOf);
      const title = what.replace('#', (10 * size).toLocaleString('en'));
      return compared(
        title,
        [medians(large, 'milliseconds'), medians(small, 'milliseconds')],
        'ms',
        atMost(20),
      );
    });
  }
};
