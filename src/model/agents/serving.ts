/** An object to serve: its file, relative to the project and with `/`, and its name there. */
export interface Served {
  file: string;
  name: string;
}

/** The names of the file that `servingEntry` makes. No project has a use for them. */
const servingFiles = { python: 'conclave_serve.py', typescript: 'conclave-serve.ts' } as const;

/**
 * The agent that serves an object. It is ordinary source with one `answer` gene, so the runner, the DNA reader and
 * merges need no case for it. It runs with the project as its working folder.
 */
export function servingEntry(agent: string, { file, name }: Served): { file: string; text: string } {
  const [named, target] = [JSON.stringify(agent), JSON.stringify(`${file}:${name}`)];
  if (file.endsWith('.py')) {
    const text = `from summoner.client import SummonerClient
from summoner.serving import served

client = SummonerClient(name=${named})
reply = served(${target})


@client.answer()
async def answer(payload, context):
    return await reply(payload, context)


client.run()
`;
    return { file: servingFiles.python, text };
  }
  const text = `import { createAgent } from 'conclave';
import { served } from 'conclave/serving';

const agent = createAgent({ name: ${named} });
const reply = await served(${target});

agent.answer(async function answer(payload, context) {
  return reply(payload, context);
});

await agent.run();
`;
  return { file: servingFiles.typescript, text };
}
