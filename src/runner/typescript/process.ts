import { once } from 'node:events';
import { Socket } from 'node:net';
import { describeThrown } from '../../client/define/places.ts';
import { runs } from '../../client/runtime/runs.ts';
import { stopSignals } from '../../client/runtime/runtime.ts';
import { type LoadedStrand, shapeOf } from '../../client/strand.ts';
import { linkToAgent } from '../../link/host-link.ts';
import { captureStrand, loadingStrand } from './capture-strand.ts';
import { type Hello, LINK_FD, REALM_FD, type StrandStart } from './messages.ts';
import { RealmServer, send } from './realm-server.ts';

/** How long a strand whose agent has gone gets to clean up. */
const ORPHAN_MS = 3000;
/** How long timers and sockets that a strand left open may outlast it. */
const LINGER_MS = 3000;

/** Makes this process one TypeScript strand of the agent that started it. */
export async function becomeStrand([start = '', ...args]: string[]): Promise<void> {
  const { name, file, hasHost }: StrandStart = JSON.parse(start);
  process.argv = [process.execPath, file, ...args];
  linkToAgent(new Socket({ fd: LINK_FD }), hasHost);
  shareOutput();

  // Until the strand runs, only its own work keeps the process alive.
  const socket = new Socket({ fd: REALM_FD }).on('error', () => {}).unref();
  let server: RealmServer | undefined;
  socket.once('close', () => {
    server?.stop();
    setTimeout(() => process.exit(), server ? ORPHAN_MS : 0).unref();
  });
  function fail(error: unknown): never {
    send(socket, 'failed', 0, describeThrown(error));
    process.exit(1);
  }
  process.on('uncaughtException', fail);

  try {
    const loaded = await loadingStrand.run(name, () => captureStrand(file, once(process, 'beforeExit')));
    if (!loaded) return;
    server = serve(socket.ref(), loaded);
    await Promise.all([server.stopped, loaded.finished]);
  } catch (error) {
    fail(error);
  }
  socket.unref();
  process.stdin.destroy();
  setInterval(() => runs.active === 0 && process.exit(), LINGER_MS).unref();
}

function serve(socket: Socket, { strand, options: { signal, ...options } }: LoadedStrand): RealmServer {
  const server = new RealmServer(socket, strand);
  send(socket, 'hello', 0, { shape: shapeOf(strand), options } satisfies Hello);
  // The agent's process decides when to stop, so that the strand can drain. A second signal ends it at once.
  for (const name of stopSignals) process.once(name, () => send(socket, 'signalled', 0));
  const quit = () => send(socket, 'quit', 0);
  if (signal?.aborted) quit();
  signal?.addEventListener('abort', quit);
  return server;
}

/** The other strands write to the same pipes, and Python's print fails on one that Node has made non-blocking. */
function shareOutput(): void {
  for (const stream of [process.stdout, process.stderr]) {
    // A terminal that has gone away is no reason to skip the drain.
    stream.on('error', () => {});
    (stream as { _handle?: { setBlocking?(on: boolean): void } })._handle?.setBlocking?.(true);
  }
}
