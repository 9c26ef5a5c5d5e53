import { McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { pixel } from '../../llm/test-support/pixel.ts';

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
  server.registerTool('chart', { description: 'Draw the sales.' }, () => ({
    content: [
      ...say('Sales rose.').content,
      { type: 'image', mimeType: 'image/png', data: pixel.slice(pixel.indexOf(',') + 1) },
      ...say('{"total": 3}').content,
    ],
    structuredContent: { total: 3 },
  }));
  return server;
}
