import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { cpuTimed } from './sampling.ts';

/** What each engine's scripted model says, and what its one tool is given and returns. */
export const turnScript = {
  intent: 'Look up each lot in turn.',
  say: (turn: number) => `Looking up lot ${turn}.`,
  result: (lot: number) => `Lot ${lot} is a walnut writing desk, with a reserve of ${lot % 97} pounds.`,
};

export interface Engine {
  /** Runs a new thread, and resolves with how many turns it took. */
  run(turns: number): Promise<number>;
  close(): unknown;
}

export interface TurnCost {
  microseconds: number;
  bytes: number;
}

const TURNS = 1000;

/** The body of a process that is given FOLDER and LENGTH. It prints the cost of a turn in threads that long. */
export async function printTurnCost(open: (file: string) => Engine): Promise<void> {
  const [folder = '', length] = process.argv.slice(2);
  async function runTurns(engine: Engine, turns: number): Promise<void> {
    for (let done = 0; done < TURNS; done += turns) {
      if ((await engine.run(turns)) !== turns) throw new Error(`A thread did not take ${turns} turns.`);
    }
  }
  const warmUp = open(join(folder, 'warm-up.db'));
  await runTurns(warmUp, 100);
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
