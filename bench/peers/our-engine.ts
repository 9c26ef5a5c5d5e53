// Runs our engine on a SQLite loom, in a process of its own. Usage: our-engine.ts FOLDER LENGTH
import { openLoom } from 'conclave/engine';
import { runThread } from '../agents/Turns/thread.ts';
import { printTurnCost } from '../support/turn-cost.ts';

await printTurnCost((file) => {
  const loom = openLoom(file);
  return { run: (turns) => runThread(turns, loom), close: loom.close };
});
