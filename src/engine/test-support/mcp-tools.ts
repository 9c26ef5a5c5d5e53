import { McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';

export function sumsServer(): McpServer {
  const server = new McpServer({ name: 'sums', version: '1.0.0' });
  const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });

  server.registerTool(
    'add-up',
    {
      description: 'Add two numbers.',
      inputSchema: z.object({ a: z.number(), b: z.number() }),
      outputSchema: z.object({ sum: z.number() }),
    },
    ({ a, b }) => ({ ...say(`${a + b}`), structuredContent: { sum: a + b } }),
  );
  server.registerTool('done', { description: 'Fail.' }, () => ({ ...say('Out of order.'), isError: true }));
  server.registerTool('env', { description: 'Show two variables.' }, () =>
    say(`${process.env.GIVEN} ${process.env.KEPT_BACK}`),
  );
  return server;
}
