import { type Framework, under } from './framework.ts';

export const openaiAgents: Framework = {
  label: 'OpenAI Agents SDK',
  modules: /^(agents|@openai\/agents[\w-]*)([./]|$)/,
  vendor: 'openai',
  agents: [
    {
      names: ['Agent', 'Agent.create'],
      positional: ['name'],
      prompt: ['instructions'],
      model: ['model'],
      sampling: under('modelSettings', [
        'temperature',
        'topP',
        'maxTokens',
        'frequencyPenalty',
        'presencePenalty',
        'toolChoice',
        'parallelToolCalls',
      ]),
      tools: 'tools',
      handoffs: 'handoffs',
      guardrails: ['inputGuardrails', 'outputGuardrails'],
    },
  ],
  runs: [
    {
      names: ['run', 'run_sync', 'run_streamed'],
      agent: ['startingAgent', '0'],
      wards: ['maxTurns'],
      optionsAt: 2,
      model: 'runConfig.model',
    },
  ],
  usualWards: { maxTurns: 10 },
  optionClasses: { modelSettings: 'agents.ModelSettings' },
  toolOptions: {
    name: ['nameOverride', 'toolName', 'name'],
    description: ['descriptionOverride', 'toolDescription', 'description'],
  },
  pythonToolMaker: 'agents.function_tool',
};
