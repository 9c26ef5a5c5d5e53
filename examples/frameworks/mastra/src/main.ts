import { mastra } from './mastra';

const { text } = await mastra.getAgent('gardener').generate('How often should I water my fern?');
console.log(text);
