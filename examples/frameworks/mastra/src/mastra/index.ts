import { Mastra } from '@mastra/core';
import { gardener } from './agents/gardener';

export const mastra = new Mastra({ agents: { gardener } });
