// Start it, then send {"op": "on"}, {"op": "off"} or {"op": "status"} from the Messages view.
// Saving this file restarts the agent.
import { createAgent, move, test } from 'conclave';

const agent = createAgent({ name: 'MyAgent', flow: { triggers: ['ok'] } });

let state = 'off';

const asks = (content: unknown, op: string) => (content as { op?: unknown } | undefined)?.op === op;

agent.uploadStates(() => state);

agent.downloadStates((proposals) => {
  state = [...proposals].find((node) => node === 'on' || node === 'off') ?? state;
});

agent.receive('off --> on', function switchOn({ content }) {
  return asks(content, 'on') ? move('ok') : undefined;
});

agent.receive('on --> off', function switchOff({ content }) {
  return asks(content, 'off') ? move('ok') : undefined;
});

agent.receive('/oneof(on,off)', function askStatus({ content }) {
  return asks(content, 'status') ? test('ok') : undefined;
});

agent.send('/all --> /all', { onActions: ['move'] }, function announce() {
  return { from: 'MyAgent', now: state };
});

agent.send('/all', { onActions: ['test'] }, function reportStatus() {
  return { from: 'MyAgent', now: state };
});

await agent.run();
