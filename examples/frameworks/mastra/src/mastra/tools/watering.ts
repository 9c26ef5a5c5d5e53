import { createTool } from '@mastra/core/tools';
import { z } from 'zod';

const daysBetween: Record<string, number> = { fern: 3, cactus: 21 };

export const watering = createTool({
  id: 'watering',
  description: 'Gives the days between waterings for a plant.',
  inputSchema: z.object({ plant: z.string() }),
  execute: async ({ plant }) => ({ days: daysBetween[plant] ?? 7 }),
});
