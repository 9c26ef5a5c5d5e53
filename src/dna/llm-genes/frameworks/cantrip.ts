import { Wards } from '../../../model/engine/cantrip.ts';
import { type Framework, under } from './framework.ts';

export const cantrip: Framework = {
  label: 'Cantrip',
  modules: /^conclave\/engine$/,
  usualWards: { maxDepth: 1 },
  approvals: ['circle.approve'],
  editsApprovals: true,
  sendsPromptAlone: true,
  needsModelObject: true,
  agents: [
    {
      names: ['cantrip'],
      prompt: ['identity.system', 'identity.system_prompt'],
      model: ['llm'],
      sampling: under('identity', ['temperature', 'topP', 'maxTokens', 'effort', 'toolChoice']),
      tools: 'circle.gates',
      wards: [
        ...under('circle.wards', Object.keys(Wards.shape)),
        ...under('children.wards', ['maxTurns', 'maxTokens', 'maxCost']),
      ],
      guardrails: ['circle.approve'],
      required: [under('circle.wards', ['maxTurns', 'timeoutMs', 'maxTokens']), ['done']],
    },
  ],
};
