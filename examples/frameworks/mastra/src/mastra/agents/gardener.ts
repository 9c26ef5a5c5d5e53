import { Agent } from '@mastra/core/agent';
import { watering } from '../tools/watering';

export const gardener = new Agent({
  id: 'gardener',
  name: 'Gardener',
  instructions: 'You look after house plants. Check the watering table before you advise.',
  model: 'openai/gpt-4.1-mini',
  tools: { watering },
});
