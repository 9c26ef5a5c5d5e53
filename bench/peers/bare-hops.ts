// The least that a turn through a host can cost: two lines, each sent over a socket to another process, on to its
// worker, and back. Nothing is parsed or stored. This file is all three parts, and prints a `TurnCost`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Socket } from 'node:net';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import { cpuSeconds } from '../support/processes.ts';
import { TURNS, type TurnCost } from '../support/turn-cost.ts';

const LINK_FD = 3;
/** About as long as one of a turn's entries. */
const LINE = `${'x'.repeat(400)}\n`;

function runHost(): void {
  const link = new Socket({ fd: LINK_FD }).setEncoding('utf8');
  const worker = new Worker(import.meta.filename).on('message', () => link.write('\n'));
  link.on('data', (line) => worker.postMessage(line)).on('close', () => process.exit());
}

async function runAgent(): Promise<void> {
  const host = spawn(process.execPath, [...process.execArgv, import.meta.filename, 'host'], {
    stdio: ['ignore', 'ignore', 'inherit', 'pipe'],
  });
  const link = host.stdio[LINK_FD] as Socket;
  /** Returns the processor time that both processes have used by the end. */
  async function runTurns(): Promise<number> {
    for (let commit = 0; commit < 2 * TURNS; commit++) {
      link.write(LINE);
      await once(link, 'data');
    }
    return cpuSeconds(process.pid, host.pid as number);
  }
  const before = await runTurns();
  const microseconds = (1e6 * ((await runTurns()) - before)) / TURNS;
  console.log(JSON.stringify({ microseconds, bytes: 0 } satisfies TurnCost));
  link.end();
}

if (!isMainThread) parentPort?.on('message', () => parentPort?.postMessage(null));
else if (process.argv[2] === 'host') runHost();
else await runAgent();
