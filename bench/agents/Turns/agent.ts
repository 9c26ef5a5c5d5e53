// Asked for a number, it runs a thread of that many turns, and answers with how many it took.
import { createAgent } from 'conclave';
import { runThread } from './thread.ts';

const agent = createAgent({ name: 'Turns' });

agent.answer((turns) => runThread(Number(turns)));

await agent.run();
