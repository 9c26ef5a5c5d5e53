import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { cpuTimed } from './sampling.ts';

export interface Engine {
  /** Runs a new thread, and resolves with how many turns it took. */
  run(turns: number): Promise<number>;
  close(): unknown;
}

export interface TurnCost {
  microseconds: number;
  bytes: number;
}

export const TURNS = 1000;
export const WARM_UP_LENGTH = 100;

/** The body of a process that is given FOLDER and LENGTH. It prints the cost of a turn in threads that long. */
export async function printTurnCost(open: (file: string) => Engine): Promise<void> {
  const [folder = '', length] = process.argv.slice(2);
  async function runTurns(engine: Engine, turns: number): Promise<void> {
    for (let done = 0; done < TURNS; done += turns) {
      if ((await engine.run(turns)) !== turns) throw new Error(`A thread did not take ${turns} turns.`);
    }
  }
  const warmUp = open(join(folder, 'warm-up.db'));
  await runTurns(warmUp, WARM_UP_LENGTH);
  await warmUp.close();

  const engine = open(join(folder, 'measured.db'));
  const milliseconds = await cpuTimed(() => runTurns(engine, Number(length)));
  await engine.close();
  const files = readdirSync(folder).filter((name) => name.startsWith('measured'));
  const bytes = files.reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  console.log(
    JSON.stringify({ microseconds: (1000 * milliseconds) / TURNS, bytes: bytes / TURNS } satisfies TurnCost),
  );
}
