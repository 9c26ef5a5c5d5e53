// Passes each ask to an A2A agent that runs elsewhere. If that needs a token, grant this agent the secret A2A_TOKEN.
import { createAgent } from 'conclave';
import { answerFrom } from 'conclave/a2a';

const agent = createAgent({ name: 'MyAgent' });

agent.answer(answerFrom('MyAddress', { token: process.env.A2A_TOKEN }));

await agent.run();
