// Runs our engine on a SQLite loom, in a process of its own. Usage: our-engine.ts FOLDER LENGTH
import { cantrip, gate, openLoom, scriptedLlm, z } from '../../src/engine/index.ts';
import { printTurnCost, turnScript } from '../support/turn-cost.ts';

const lookUp = gate({
  name: 'look_up',
  description: 'Describes a lot.',
  input: z.object({ lot: z.number().describe('Its number') }),
  run: ({ lot }) => turnScript.result(lot),
});

await printTurnCost((file) => {
  const loom = openLoom(file);
  return {
    async run(turns) {
      let turn = 0;
      const usage = { prompt: 100, completion: 10 };
      const llm = scriptedLlm(() =>
        ++turn < turns
          ? { text: turnScript.say(turn), calls: [{ gate: 'look_up', args: { lot: turn } }], usage }
          : { done: 'ok', usage },
      );
      const circle = { gates: ['done', lookUp], wards: { maxTurns: turns } } as const;
      const { status } = await cantrip({ llm, loom, circle }).cast(turnScript.intent).result;
      return status === 'completed' ? turn : 0;
    },
    close: loom.close,
  };
});
