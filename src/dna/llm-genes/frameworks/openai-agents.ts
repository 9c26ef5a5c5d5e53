import { follow } from '../trace/follow.ts';
import { isSame, type Program, receiverOf } from '../trace/program.ts';
import { type Framework, type Site, under } from './framework.ts';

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
  otherSites: clonesOf,
};

/** The agents that `clone` makes of these, and of those in turn. */
function clonesOf(program: Program, originals: Site[]): Site[] {
  const clones = program.callsTo('clone').flatMap((call): Site[] => {
    const receiver = receiverOf(call);
    const site = receiver && originals.find((each) => isSame(each.call, follow(receiver)));
    return site ? [{ call, shape: site.shape, original: { site, written: receiver.node.text } }] : [];
  });
  return clones.length > 0 ? [...clones, ...clonesOf(program, clones)] : [];
}
