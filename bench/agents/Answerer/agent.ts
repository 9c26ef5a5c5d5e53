// Gives each payload back: as an answer when asked, and as a message when sent one. PythonAnswerer is its twin.
import { createAgent, stay } from 'conclave';

const agent = createAgent({ name: 'Answerer', flow: { triggers: ['ok'] } });

agent.answer((payload) => payload);
agent.receive('--> heard', ({ content }) => stay('ok', content));
agent.send('--> heard', { onActions: ['stay'], useData: true }, (payload) => payload);

await agent.run();
