import './demo.css';
import { Check, X } from 'lucide-react';
import { ConclaveError } from '../../../base/errors.ts';
import type { RequestReport } from '../../../model/requests/request.ts';
import { api } from '../../app/api.ts';
import { setRegion } from '../../app/layout.ts';
import { select, showView } from '../../app/navigation.ts';
import { services } from '../../app/services.ts';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { type DemoAgents, useTour } from './store.ts';

interface Step {
  label: string;
  /** What to look for once the step has been taken. */
  hint: string;
  run(agents: DemoAgents): unknown;
}

async function latestRequest({ desk }: DemoAgents): Promise<RequestReport> {
  const latest = (await api.requests.list({})).find(({ agent }) => agent === desk);
  if (latest) return api.requests.get({ id: latest.id });
  throw new ConclaveError('no_requests', `Ask ${desk} something first.`);
}

const steps: Step[] = [
  {
    label: 'Ask for a refund',
    hint: 'Desk asks Triage and Billing. A refund needs your approval, in the chat.',
    async run({ desk }) {
      showView('network');
      await services.askInChat(desk, 'I was charged twice for order 1042.');
    },
  },
  {
    label: 'Request',
    hint: 'All that one ask caused in three agents, with its cost.',
    run: async (agents) => services.showRequest((await latestRequest(agents)).id),
  },
  {
    label: 'Trail',
    hint: 'On the right is what each agent did with this message.',
    async run(agents) {
      const {
        id,
        steps: [first],
      } = await latestRequest(agents);
      services.showMessages(`request:${id}`);
      if (first?.type === 'ask') services.showTrail(first.messageId);
    },
  },
  {
    label: 'Fork',
    hint: 'Choose Fork from here, and give this turn another tool result.',
    async run(agents) {
      const turns = (await latestRequest(agents)).steps.filter((step) => step.type === 'turn');
      const turn =
        turns.find(({ agent }) => agent === agents.billing) ??
        turns.find(({ agent }) => agent === agents.desk);
      setRegion('chat', false);
      select(turn && { kind: 'turn', id: turn.turnId }, 'loom');
    },
  },
  {
    label: 'Merge',
    hint: 'Save makes one agent of these two, and leaves them as they are.',
    async run({ desk, billing }) {
      setRegion('chat', false);
      await services.mergeAgent(desk);
      await services.mergeAgent(billing);
    },
  },
  {
    label: 'Evaluate',
    hint: 'Run it, add what is missing to the prompt, and run it again.',
    async run({ triage }) {
      setRegion('chat', false);
      await services.showEvaluationOf(triage);
    },
  },
  {
    label: 'Flow',
    hint: 'This agent has no model. You just paid it a coin, which unlocks it.',
    async run({ flow }) {
      select({ kind: 'agent', agent: flow }, 'flow');
      await api.messages.send({ text: '{"op":"coin","value":2}' });
    },
  },
];

/** A few steps through the product, on the demo's own agents. */
export default function Tour({ agents }: { agents: DemoAgents }) {
  const done = useTour((tour) => tour.done);
  const next = steps.find(({ label }) => !done.includes(label));
  const hint =
    steps.find(({ label }) => label === done.at(-1))?.hint ?? 'Take these in turn, or ask in the chat.';
  async function take({ label, run }: Step): Promise<void> {
    await run(agents);
    useTour.setState((tour) => ({ done: [...tour.done.filter((each) => each !== label), label] }));
  }
  return (
    <nav className="demo-tour row" aria-label="Demo">
      <span className="eyebrow">Demo</span>
      {steps.map((step) => (
        <Button
          key={step.label}
          small
          variant={step === next ? 'primary' : undefined}
          icon={done.includes(step.label) ? Check : undefined}
          onClick={() => take(step)}
        >
          {step.label}
        </Button>
      ))}
      <span className="grow truncate muted" role="status" title={hint}>
        {hint}
      </span>
      <IconButton
        small
        icon={X}
        label="Hide the demo's steps"
        onClick={() => useTour.setState({ agents: undefined })}
      />
    </nav>
  );
}
