import { natsRelay, ourRecordingRelay, ourRelay, summonerRelay } from '../peers/relays.ts';
import { above, atLeast, atMost, compared } from '../support/figures.ts';
import type { Benchmark } from '../support/part.ts';
import { interleave, quantile } from '../support/sampling.ts';

const crowds = [
  { clients: 10, plain: 25, recording: 20 },
  { clients: 100, plain: 40, recording: 30 },
];

/** Measures deliveries for each second of the relay's processor time. */
export const relay: Benchmark = async function* (bench) {
  const ours = await ourRelay(bench);
  const recording = await ourRecordingRelay(bench);
  const python = await summonerRelay(bench, 'Python');
  const rust = await summonerRelay(bench, 'Rust');
  const nats = await natsRelay(bench);
  const relays = [ours, python, recording, rust, nats];

  for (const { clients, ...times } of crowds) {
    const medians = await interleave(bench.rounds, relays, async (subject) => {
      const { deliveries, cpuSeconds } = await subject.load(clients, { seconds: 2 });
      return { rate: deliveries / cpuSeconds / 1000 };
    });
    for (const [what, us, them, target] of [
      ["recording, against Summoner's Python relay", recording, python, atLeast(times.recording)],
      ["recording, against Summoner's Rust relay", recording, rust, undefined],
      ['recording, against nats-server', recording, nats, undefined],
      ['not recording, against the Python relay', ours, python, atLeast(times.plain)],
      ['not recording, against the Rust relay', ours, rust, above(1)],
      ['not recording, against nats-server', ours, nats, above(1)],
    ] as const) {
      yield compared(
        `${clients} clients, ${what}`,
        [medians(us, 'rate'), medians(them, 'rate')],
        'k',
        target,
      );
    }
  }
  for (const peer of relays)
    if (peer?.faults) yield { what: `${peer.name}, in one run`, ours: '', against: peer.faults };
};

export const latency: Benchmark = async function* (bench) {
  const [recording, plain] = [await ourRecordingRelay(bench), await ourRelay(bench)];
  const medians = await interleave(bench.rounds, [recording, plain], async (subject) => {
    const { latencies } = await subject.load(10, { seconds: 4, rate: 1000 });
    return { p50: quantile(latencies, 0.5), p99: quantile(latencies, 0.99) };
  });
  for (const key of ['p50', 'p99'] as const) {
    const what = `${key} at 1,000 random arrivals a second, recording against not`;
    yield compared(
      what,
      [medians(recording, key), medians(plain, key)],
      'ms',
      key === 'p99' ? atMost(2) : undefined,
    );
  }
};
