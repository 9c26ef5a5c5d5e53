// The providers' own packages spell their options in snake case in both languages.

import type { AgentCall, Framework } from './framework.ts';

const methods = (owner: string, names: string[]) => names.map((name) => `${owner}.${name}`);

const common = {
  model: ['model'],
  tools: 'tools',
  needTools: ['tools', 'tool_choice', 'parallel_tool_calls'],
};

export const chatCompletions: AgentCall = {
  ...common,
  names: [...methods('chat.completions', ['create', 'parse', 'stream', 'runTools']), 'ChatCompletion.create'],
  messages: ['messages'],
  sampling: [
    'temperature',
    'top_p',
    'max_completion_tokens',
    'max_tokens',
    'frequency_penalty',
    'presence_penalty',
    'seed',
    'reasoning_effort',
    'tool_choice',
  ],
};

export const responses: AgentCall = {
  ...common,
  names: methods('responses', ['create', 'parse', 'stream']),
  prompt: ['instructions'],
  messages: ['input'],
  sampling: ['temperature', 'top_p', 'max_output_tokens', 'reasoning.effort', 'tool_choice'],
  wards: ['max_tool_calls'],
};

export const anthropicMessages: AgentCall = {
  ...common,
  names: methods('messages', ['create', 'parse', 'stream', 'tool_runner', 'toolRunner']),
  prompt: ['system'],
  messages: ['messages'],
  sampling: ['temperature', 'top_p', 'top_k', 'max_tokens', 'thinking.budget_tokens', 'tool_choice'],
  // Recent versions of the package refuse the first three.
  notAdded: ['temperature', 'top_p', 'top_k', 'thinking.budget_tokens', 'tool_choice', 'max_iterations'],
  wards: ['max_iterations'],
  required: [['max_tokens']],
};

export const openai: Framework = {
  label: 'openai',
  modules: /^openai([./]|$)/,
  vendor: 'openai',
  agents: [chatCompletions, responses],
  runsNoTools: true,
};

export const anthropic: Framework = {
  label: 'anthropic',
  modules: /^(anthropic|@anthropic-ai\/[\w-]*sdk)([./]|$)/,
  vendor: 'anthropic',
  agents: [anthropicMessages],
  runsNoTools: true,
};
