import { useAgents } from '../../../shared/agents.ts';
import { Field, Select } from '../../../ui/forms/form.tsx';

/** The workspace's agents, each once however many instances it has. */
export function useAgentNames(): string[] {
  return [...new Set(useAgents((state) => state.agents).map(({ agent }) => agent))];
}

export function AgentField({ value, onChange }: { value: string; onChange(agent: string): void }) {
  const names = useAgentNames();
  const missing = names.includes(value) ? [] : [{ value, label: value ? `${value} (not found)` : 'Choose…' }];
  return (
    <Field label="Agent">
      <Select value={value} options={[...missing, ...names]} onChange={onChange} />
    </Field>
  );
}

/** The scorers that need no settings, with which a new evaluation can begin. */
export const firstScorers = {
  equals: { label: 'It equals the expected answer', scorer: { type: 'equals' } },
  contains: { label: 'It contains the expected text', scorer: { type: 'contains', ignore_case: true } },
  rubric: {
    label: 'A model judges that it says the same',
    scorer: { type: 'rubric', rubric: 'The answer says the same as this, in any words: {{target}}' },
  },
} as const;

export type FirstScorer = keyof typeof firstScorers;

export function FirstScorerField(control: { value: FirstScorer; onChange(value: FirstScorer): void }) {
  const options = Object.entries(firstScorers).map(([value, { label }]) => ({
    value: value as FirstScorer,
    label,
  }));
  return (
    <Field label="An answer passes when" hint="There are more ways under Scorers.">
      <Select {...control} options={options} />
    </Field>
  );
}

/** A name for an evaluation of `agent` that none of `taken` has. */
export function freeName(agent: string, taken: { name: string }[]): string {
  const stem = agent.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-');
  let name = stem;
  for (let number = 2; taken.some((each) => each.name === name); number++) name = `${stem}-${number}`;
  return name;
}
