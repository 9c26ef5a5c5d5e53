// A query: messages in, one reply out. There is no loop yet, and the model remembers nothing.
import { configuredLlm, type Message, scriptedLlm } from 'conclave/engine';

const script = scriptedLlm(['Sales rose, and fewer customers left.', 'You have not asked me anything yet.']);
const llm = await configuredLlm({ fallback: script })();

async function ask(text: string) {
  const messages: Message[] = [{ role: 'user', text }];
  const reply = await llm.query({ messages, tools: [], toolChoice: 'auto', identity: { maxTokens: 100 } });
  console.log(`${reply.text} (${reply.usage.prompt} tokens in, ${reply.usage.completion} out)`);
}

console.log(`Model: ${llm.model}`);
await ask('In one sentence: revenue is up 14% and churn is down 2 points.');
await ask('What did I just ask you?');
