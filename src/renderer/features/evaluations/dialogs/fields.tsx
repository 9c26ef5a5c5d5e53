import type { EvaluationSettings } from '../../../../model/evaluation/definition.ts';
import { useAgentNames, useAgents } from '../../../shared/agents.ts';
import { Checkbox, Field, Select } from '../../../ui/forms/form.tsx';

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
const firstScorers = {
  equals: { label: 'It equals the expected answer', scorer: { type: 'equals' } },
  contains: { label: 'It contains the expected text', scorer: { type: 'contains', ignore_case: true } },
  rubric: {
    label: 'A model judges that it says the same',
    scorer: { type: 'rubric', rubric: 'The answer says the same as this, in any words: {{target}}' },
  },
} as const;

/** What the user says of a new evaluation. */
export interface NewEvaluation {
  agent: string;
  scorer: keyof typeof firstScorers;
  withGroup: boolean;
}

export const newEvaluationOf = (agent = ''): NewEvaluation => ({ agent, scorer: 'equals', withGroup: true });

const groupOf = (agent: string) =>
  useAgents.getState().groups.find(({ members }) => members.length > 1 && members.includes(agent));

export function settingsOf({ agent, scorer, withGroup }: NewEvaluation): EvaluationSettings {
  const group = withGroup ? groupOf(agent)?.name : undefined;
  return { agent, ...(group && { group }), scorers: [firstScorers[scorer].scorer] };
}

export function NewEvaluationFields({
  values,
  set,
}: {
  values: NewEvaluation;
  set(changes: Partial<NewEvaluation>): void;
}) {
  const options = Object.entries(firstScorers).map(([value, { label }]) => ({
    value: value as NewEvaluation['scorer'],
    label,
  }));
  const group = groupOf(values.agent);
  return (
    <>
      <div className="row">
        <AgentField value={values.agent} onChange={(agent) => set({ agent })} />
        <Field label="An answer passes when" hint="There are more ways under Scorers.">
          <Select value={values.scorer} options={options} onChange={(scorer) => set({ scorer })} />
        </Field>
      </div>
      {group && (
        <Checkbox
          label={`Run its group ${group.name} too, in case it asks the others`}
          checked={values.withGroup}
          onChange={(withGroup) => set({ withGroup })}
        />
      )}
    </>
  );
}

/** A name for an evaluation of `agent` that none of `taken` has. */
export function freeName(agent: string, taken: { name: string }[]): string {
  const stem = agent.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-');
  let name = stem;
  for (let number = 2; taken.some((each) => each.name === name); number++) name = `${stem}-${number}`;
  return name;
}
