// Sends each payload back, through hooks, a flow and a reactive sender. PythonEcho is its twin.
import { createAgent, stay } from 'conclave';

const agent = createAgent({ name: 'echo', flow: { triggers: ['ok'] } });

agent.hook('receive', async (message) => message.content);
agent.hook('send', async (payload) => ({ ...(payload as object), from: 'echo' }));
agent.uploadStates(async () => ['ready']);
agent.downloadStates(async () => {});
agent.receive('ready', async (payload) => stay('ok', payload));
agent.send('ready', { onActions: ['stay'], useData: true }, async (payload) => payload);

await agent.run({ config: { logger: { log_level: 'ERROR' } } });
