import type { Framework } from './framework.ts';

export const aiSdk: Framework = {
  label: 'AI SDK',
  modules: /^ai$/,
  agents: [
    {
      names: ['generateText', 'streamText', 'generateObject', 'streamObject'],
      prompt: ['system', 'instructions'],
    },
    { names: ['ToolLoopAgent'], prompt: ['instructions', 'system'] },
    { names: ['Experimental_Agent', 'Agent'], prompt: ['system', 'instructions'] },
  ].map((call) => ({
    ...call,
    messages: ['messages', 'prompt'],
    model: ['model'],
    sampling: [
      'temperature',
      'topP',
      'topK',
      'maxOutputTokens',
      'maxTokens',
      'frequencyPenalty',
      'presencePenalty',
      'seed',
      'toolChoice',
    ],
    tools: 'tools',
    wards: ['stopWhen', 'maxSteps', 'maxRetries'],
  })),
  keyedTools: true,
};
