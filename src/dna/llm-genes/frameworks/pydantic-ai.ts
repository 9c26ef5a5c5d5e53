import { type Framework, under } from './framework.ts';

export const pydanticAi: Framework = {
  label: 'Pydantic AI',
  modules: /^pydantic_ai(\.|$)/,
  vendorInName: { makers: /^infer_model$/ },
  agents: [
    {
      names: ['Agent'],
      positional: ['model'],
      prompt: ['instructions', 'systemPrompt'],
      model: ['model'],
      sampling: under('modelSettings', [
        'temperature',
        'topP',
        'maxTokens',
        'frequencyPenalty',
        'presencePenalty',
        'seed',
      ]),
      tools: 'tools',
      wards: ['retries'],
    },
  ],
  runs: [
    {
      names: ['run', 'run_sync', 'run_stream', 'run_stream_sync', 'run_stream_events', 'iter'],
      wards: under('usageLimits', [
        'requestLimit',
        'toolCallsLimit',
        'inputTokensLimit',
        'outputTokensLimit',
        'totalTokensLimit',
      ]),
      model: 'model',
    },
  ],
  usualWards: { requestLimit: 50, retries: 1 },
  optionClasses: { usageLimits: 'pydantic_ai.usage.UsageLimits' },
  decoratedToolMaker: { name: 'pydantic_ai.Tool', renamed: { retries: 'max_retries' } },
  decorators: { tools: ['tool', 'tool_plain'], prompts: ['system_prompt', 'instructions'] },
};
