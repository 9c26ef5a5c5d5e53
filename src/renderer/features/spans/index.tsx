import { Telescope } from 'lucide-react';
import { lazy } from 'react';
import { inGroup } from '../../app/commands.ts';
import type { Feature } from '../../app/feature.ts';
import { showSettings } from '../../app/layout.ts';
import type { Selection } from '../../app/navigation.ts';
import { useAgent } from '../../shared/agents.ts';
import { switchSpans } from '../../shared/span-switch.tsx';
import { attempt } from '../../ui/feedback/toast.tsx';
import { Checkbox } from '../../ui/forms/form.tsx';
import { Section } from '../../ui/section.tsx';

function AgentSpans({ selection }: { selection: Selection }) {
  const agent = useAgent(selection.kind === 'agent' ? selection.agent : undefined);
  if (!agent?.kind) return null;
  return (
    <Section title="Spans">
      <Checkbox
        label="Add its framework's instrumentor"
        hint="Threads and the Flow view then show its agents, nodes and tool times. Its code is not edited."
        checked={agent.instrument === true}
        onChange={(on) => attempt(() => switchSpans(agent, on))}
      />
    </Section>
  );
}

export const feature: Feature = {
  details: [{ order: 70, component: AgentSpans }],
  settings: [
    { id: 'spans', title: 'Spans', icon: Telescope, order: 17, component: lazy(() => import('./page.tsx')) },
  ],
  commands: inGroup('Loom', [
    {
      id: 'spans.settings',
      title: 'Take spans from another program…',
      icon: Telescope,
      run: () => showSettings('spans'),
    },
  ]),
};
