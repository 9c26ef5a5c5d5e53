// The same turns on LangGraph.js with SQLite: turns.ts FOLDER LENGTH sync|async
//
// It is given every advantage: a delta channel, so that a checkpoint does not hold the whole history, and plain
// objects and functions in place of its message, model and tool classes.
import { randomUUID } from 'node:crypto';
import { Annotation, DeltaChannel, END, START, StateGraph } from '@langchain/langgraph';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import { turnScript } from '../../agents/Turns/script.ts';
import { printTurnCost } from '../../support/turn-cost.ts';

interface Message {
  role: 'user' | 'assistant' | 'tool';
  content: string;
  call?: { id: string; name: string; args: { lot: number } };
}

type State = { messages: Message[] };

const durability = process.argv[4] as 'sync' | 'async';

await printTurnCost((file) => {
  const checkpointer = SqliteSaver.fromConnString(file);
  // This matches our store: a commit survives a crash of the process, and does not wait for the disk.
  checkpointer.db.pragma('synchronous = NORMAL');
  let [turn, length] = [0, 0];
  const messages = () => new DeltaChannel<Message[], Message[]>((all, writes) => all.concat(...writes));
  const graph = new StateGraph(Annotation.Root({ messages }))
    .addNode('model', () => {
      const call = { id: `call_${++turn}`, name: 'look_up', args: { lot: turn } };
      return { messages: [{ role: 'assistant', content: turnScript.say(turn), call }] };
    })
    .addNode('tool', (state: State) => ({
      messages: [{ role: 'tool', content: turnScript.result(state.messages.at(-1)?.call?.args.lot ?? 0) }],
    }))
    .addEdge(START, 'model')
    .addEdge('model', 'tool')
    .addConditionalEdges('tool', () => (turn < length ? 'model' : END))
    .compile({ checkpointer });
  if (!(graph.channels.messages instanceof DeltaChannel)) throw new Error('The delta channel is not in use.');

  return {
    async run(turns) {
      [turn, length] = [0, turns];
      const state = await graph.invoke(
        { messages: [{ role: 'user', content: turnScript.intent }] },
        { configurable: { thread_id: randomUUID() }, recursionLimit: 2 * turns + 2, durability },
      );
      return (state.messages.length - 1) / 2;
    },
    close: () => checkpointer.db.close(),
  };
});
