import { cantrip, gate, type Loom, scriptedLlm, z } from 'conclave/engine';
import { turnScript } from './script.ts';

const lookUp = gate({
  name: 'look_up',
  description: 'Describes a lot.',
  input: z.object({ lot: z.number().describe('Its number') }),
  run: ({ lot }) => turnScript.result(lot),
});

/** Runs a new thread, and resolves with how many turns it took. With no `loom`, the host keeps it. */
export async function runThread(turns: number, loom?: Loom): Promise<number> {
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
}
