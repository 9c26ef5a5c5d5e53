// A door that opens for a coin and closes behind you.
import { createAgent, move, test } from 'conclave';
import { z } from 'zod';

const agent = createAgent({ name: 'Door', flow: { triggers: ['paid', 'passed', 'asked'] } });

const Coin = z.object({ op: z.literal('coin'), value: z.number().min(2) });
const Push = z.object({ op: z.literal('push') });
const Status = z.object({ op: z.literal('status') });

let state = 'closed';

agent.uploadStates(function report() {
  return state;
});

agent.downloadStates(function commit(proposals) {
  state = proposals.find((node) => node === 'open' || node === 'closed') ?? state;
});

agent.receive('closed --[coin]--> open', { schema: Coin }, function onCoin() {
  return move('paid');
});

agent.receive('open --[push]--> closed', { schema: Push }, function onPush() {
  return move('passed');
});

agent.receive('/oneof(closed,open)', { schema: Status }, function onStatus() {
  return test('asked');
});

agent.send('closed --> open', { onTriggers: ['paid'] }, function welcome() {
  return { kind: 'door', now: state, text: 'Come in.' };
});

agent.send('open --> closed', { onTriggers: ['passed'] }, function farewell() {
  return { kind: 'door', now: state, text: 'Goodbye.' };
});

agent.send('/all', { onTriggers: ['asked'] }, function status() {
  return { kind: 'door', now: state };
});

await agent.run();
