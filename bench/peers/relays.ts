import { openStore } from '../../src/store/store.ts';
import { natsDialect, type RelayDialect } from '../load/dialects.ts';
import { type Delivered, FanOut, type Load } from '../load/fan-out.ts';
import { contentOf } from '../load/numbered.ts';
import { describeFaults, requireWhole } from '../load/order.ts';
import { type Bench, newWorkspace } from '../support/part.ts';
import { freePort, LOOPBACK, listening } from '../support/ports.ts';
import { type Argv, benchPath, conclaveArgv, cpuSeconds, startProgram } from '../support/processes.ts';
import { poll } from '../support/sampling.ts';

/** A running relay, ours or a peer's. */
export interface MeasuredRelay {
  name: string;
  /** What went wrong in the latest run that had a fault. In one of ours, a fault throws. */
  faults?: string;
  load(clients: number, load: Load): Promise<Delivered & { cpuSeconds: number }>;
}

interface Kind {
  name: string;
  dialect?: RelayDialect;
  /** Its work counts towards the relay's time. */
  check?(delivered: Delivered): unknown;
}

async function startRelay(bench: Bench, kind: Kind, command: (port: string) => Argv): Promise<MeasuredRelay> {
  const port = await freePort();
  const { pid, failed } = await startProgram(bench, newWorkspace(bench), command(String(port)));
  await listening(port, failed);
  const relay: MeasuredRelay = {
    name: kind.name,
    async load(clients, load) {
      const fanOut = await new FanOut(kind.dialect).connect(port, clients);
      const before = cpuSeconds(pid);
      const delivered = await fanOut.run(load);
      await kind.check?.(delivered);
      const faults = describeFaults(delivered.faults);
      if (faults) relay.faults = `${faults} of ${delivered.deliveries}`;
      return { ...delivered, cpuSeconds: cpuSeconds(pid) - before };
    },
  };
  // A first run warms up any relay whose runtime compiles just in time.
  await relay.load(10, { seconds: 1 });
  return relay;
}

export function ourRelay(bench: Bench): Promise<MeasuredRelay> {
  const workspace = newWorkspace(bench);
  const check = ({ faults }: Delivered) => requireWhole('Our relay', faults);
  return startRelay(bench, { name: 'ours', check }, (port) =>
    conclaveArgv(workspace, 'relay', '--port', port, '--no-record'),
  );
}

/** A run is over only once all of it is stored, and a search finds a message from its middle. */
export function ourRecordingRelay(bench: Bench): Promise<MeasuredRelay> {
  const workspace = newWorkspace(bench);
  let lastId = 0;
  async function check({ sent, faults }: Delivered): Promise<void> {
    requireWhole('Our recording relay', faults);
    const { messages, close } = openStore(workspace.database);
    try {
      const newest = () =>
        messages
          .page({ after: lastId, limit: 1 })
          .messages.find(({ content }) => content === contentOf(sent - 1));
      const { id } = await poll('the last message to be stored', newest);
      const first = id - sent + 1;
      const filter = `id:${JSON.parse(contentOf(sent >> 1)).id}`;
      let page = messages.page({ filter, after: lastId, limit: 1 });
      // A search gives way after a while, and says where to go on.
      while (page.messages.length === 0 && page.next !== undefined)
        page = messages.page({ filter, after: lastId, before: page.next, limit: 1 });
      const [found] = page.messages;
      if (messages.get(first)?.content !== contentOf(0) || found?.id !== first + (sent >> 1))
        throw new Error('The history does not hold each message once.');
      lastId = id;
    } finally {
      close();
    }
  }
  return startRelay(bench, { name: 'ours, recording', check }, (port) =>
    conclaveArgv(workspace, 'relay', '--port', port),
  );
}

export async function summonerRelay(
  bench: Bench,
  language: 'Python' | 'Rust',
): Promise<MeasuredRelay | undefined> {
  const python = language === 'Python' ? bench.peers.summoner : bench.peers.summonerRust;
  if (!python) return undefined;
  const script = benchPath('peers', 'summoner_relay.py');
  return startRelay(bench, { name: `Summoner's ${language} relay` }, (port) => [
    python,
    script,
    language.toLowerCase(),
    port,
  ]);
}

export async function natsRelay(bench: Bench): Promise<MeasuredRelay | undefined> {
  const { nats } = bench.peers;
  if (!nats) return undefined;
  return startRelay(bench, { name: 'nats-server', dialect: natsDialect }, (port) => [
    nats,
    '--addr',
    LOOPBACK,
    '--port',
    port,
  ]);
}
