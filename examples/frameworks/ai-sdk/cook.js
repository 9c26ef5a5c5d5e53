import { openai } from '@ai-sdk/openai';
import { ToolLoopAgent, tool } from 'ai';
import { z } from 'zod';

const pantry = { lentils: '400 g', rice: '1 kg' };

const checkPantry = tool({
  description: 'Says how much of an ingredient is in the pantry.',
  inputSchema: z.object({ ingredient: z.string() }),
  execute: async ({ ingredient }) => pantry[ingredient] ?? 'None is left.',
});

export const cook = new ToolLoopAgent({
  model: openai('gpt-4.1-mini'),
  instructions: 'You suggest one simple dinner. Check the pantry first.',
  tools: { checkPantry },
});
