import { aiSdk } from './ai-sdk.ts';
import { cantrip } from './cantrip.ts';
import type { Framework } from './framework.ts';
import { http } from './http.ts';
import { langchain } from './langchain.ts';
import { openaiAgents } from './openai-agents.ts';
import { anthropic, openai } from './plain-calls.ts';
import { pydanticAi } from './pydantic-ai.ts';

export const FRAMEWORKS: Framework[] = [
  cantrip,
  openaiAgents,
  langchain,
  pydanticAi,
  aiSdk,
  openai,
  anthropic,
  http,
];
