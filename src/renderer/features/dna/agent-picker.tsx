import { useState } from 'react';
import { kindNames } from '../../shared/agent-status.tsx';
import { useAgents } from '../../shared/agents.ts';
import { hueOf } from '../../ui/agent-name.tsx';
import { Checkbox } from '../../ui/forms/form.tsx';

/** The control that picks agents to merge, and those that are picked. They come in the list's order. */
export function useAgentPicker(except: string[] = []) {
  const all = useAgents(({ agents }) => agents);
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const agents = all.flatMap(({ name, agent, kind }) =>
    name === agent && !except.includes(name) ? [{ name, kind }] : [],
  );
  const toggle = (name: string) => setTicked(ticked.symmetricDifference(new Set([name])));

  const control = agents.length > 0 && (
    <fieldset className="dna-picker" aria-label="Agents">
      {agents.map(({ name, kind }) => (
        <div key={name} style={hueOf(name)}>
          <Checkbox
            label={name}
            hint={kind ? kindNames[kind] : 'Needs mending first'}
            disabled={!kind}
            checked={ticked.has(name)}
            onChange={() => toggle(name)}
          />
        </div>
      ))}
    </fieldset>
  );
  return { control, picked: agents.map(({ name }) => name).filter((name) => ticked.has(name)) };
}
