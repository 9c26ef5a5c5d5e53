// Changes the example Door's state 200 times a second, for 20 seconds.
import { createAgent } from 'conclave';

const agent = createAgent({ name: 'Crowd' });
const visits = Array.from({ length: 10 }, () => [{ op: 'coin', value: 2 }, { op: 'push' }]).flat();
let ticks = 200;

agent.send('', { every: 0.1, multi: true }, () => (ticks-- > 0 ? visits : null));

await agent.run();
