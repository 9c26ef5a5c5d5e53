// Sends back whatever it hears.
import { createAgent, stay } from 'conclave';
import { z } from 'zod';

const agent = createAgent({ name: 'Echo', flow: { triggers: ['heard'] } });

const Echoed = z.object({ kind: z.literal('echo') });

// Without this, two echoes on one relay would answer each other for ever.
agent.hook('receive', function skipEchoes(message) {
  return message.remote_addr && !Echoed.safeParse(message.content).success ? message : null;
});

agent.uploadStates(function report() {
  return 'listening';
});

agent.receive('listening', function onMessage({ content }) {
  return stay('heard', content);
});

agent.send('listening', { onTriggers: ['heard'], useData: true }, function echo(heard) {
  return { kind: 'echo', heard };
});

await agent.run();
