// Start it, then send {"op": "on"} or {"op": "off"} from the Messages view.
// Saving this file restarts the agent.
import { createAgent, move } from 'conclave';
import { z } from 'zod';

const agent = createAgent({ name: 'MyAgent', flow: { triggers: ['switched'] } });

let state = 'off';

agent.uploadStates(function report() {
  return state;
});

agent.downloadStates(function commit(proposals) {
  state = proposals.find((node) => node === 'on' || node === 'off') ?? state;
});

// A receiver hears a message only in its route's first state, and only if the message fits its schema.
agent.receive('off --> on', { schema: z.object({ op: z.literal('on') }) }, function switchOn() {
  return move('switched');
});

agent.receive('on --> off', { schema: z.object({ op: z.literal('off') }) }, function switchOff() {
  return move('switched');
});

agent.send('/all --> /all', { onTriggers: ['switched'] }, function announce() {
  return { from: 'MyAgent', now: state };
});

await agent.run();
