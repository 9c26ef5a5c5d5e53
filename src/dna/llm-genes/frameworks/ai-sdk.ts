import type { Framework } from './framework.ts';

export const aiSdk: Framework = {
  label: 'AI SDK',
  modules: /^ai$/,
  agents: [
    {
      names: ['generateText', 'streamText'],
      prompt: ['system', 'instructions'],
    },
    {
      names: ['generateObject', 'streamObject'],
      prompt: ['system', 'instructions'],
      tools: undefined,
      wards: ['maxRetries'],
    },
    { names: ['ToolLoopAgent'], prompt: ['instructions', 'system'] },
    { names: ['Experimental_Agent', 'Agent'], prompt: ['system', 'instructions'] },
  ].map((call) => ({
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
    notAdded: ['stopWhen', 'maxSteps', 'maxTokens'],
    ...call,
  })),
  usualWards: { maxRetries: 2 },
  toolFilters: ['activeTools', 'experimental_activeTools'],
  approvals: ['toolApproval'],
  keyedTools: true,
  needsModelObject: true,
};
