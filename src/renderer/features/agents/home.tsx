import {
  CirclePlay,
  ClipboardCheck,
  Dna,
  FolderInput,
  GitBranch,
  type LucideIcon,
  MessagesSquare,
  Network,
  Workflow,
} from 'lucide-react';
import { formatBytes, plural } from '../../../base/format.ts';
import { type AgentInfo, isActive } from '../../../model/agents/agent.ts';
import type { ViewId } from '../../app/ids.ts';
import { select, showView, useViewActive } from '../../app/navigation.ts';
import { viewSummaries } from '../../app/view-summaries.ts';
import { Status, Uptime } from '../../shared/agent-status.tsx';
import { useAgents } from '../../shared/agents.ts';
import { AgentName } from '../../ui/agent-name.tsx';
import { Button } from '../../ui/controls/button.tsx';
import { Shortcut } from '../../ui/controls/shortcut.tsx';
import { ErrorNotice } from '../../ui/feedback/notice.tsx';
import { startDemo, useDemo } from './actions.ts';
import { openAgentDialog } from './dialogs/state.ts';
import { templates } from './templates.ts';
import { formatCpu, formatRate, useUsage } from './usage.ts';
import { useRelayIsBack } from './use-relay-is-back.ts';

const tour: [view: ViewId, title: string, icon: LucideIcon][] = [
  ['loom', 'Loom', GitBranch],
  ['dna', 'DNA', Dna],
  ['evaluations', 'Evaluations', ClipboardCheck],
  ['network', 'Network', Network],
  ['messages', 'Messages', MessagesSquare],
  ['flow', 'Flow', Workflow],
];

export default function Home() {
  const running = useAgents((state) => state.agents).filter(({ status }) => isActive(status));
  const { starting, error } = useDemo();
  const relayIsBack = useRelayIsBack(error);
  const active = useViewActive();
  const busy = running.length > 0;
  return (
    <div className="scroll">
      <div className="agents-home">
        <header className="stack" data-busy={busy}>
          <h1>{busy ? `${plural(running.length, 'agent')} running` : 'Welcome to Conclave'}</h1>
          {!busy && (
            <p className="muted">Run your agents, read every model call, try a change, and score it.</p>
          )}
          <div className="row wrap">
            <Button
              variant={busy ? undefined : 'primary'}
              icon={CirclePlay}
              busy={starting}
              onClick={() => startDemo()}
            >
              Run the demo
            </Button>
            <Button icon={FolderInput} onClick={() => openAgentDialog({ kind: 'import' })}>
              Import your project…
            </Button>
          </div>
          {!busy && (
            <span className="small muted">
              The demo is a support desk that needs no key. Your project runs unchanged: choose a folder or a
              git URL, or drop it here.
            </span>
          )}
        </header>
        <ErrorNotice error={relayIsBack ? undefined : error} />

        {busy && active && <Overview agents={running} />}

        <section className="stack">
          <h2 className="eyebrow">{busy ? 'Watch them' : 'Look around'}</h2>
          <div className="agents-cards">
            {tour.map(([view, title, icon]) => (
              <Card
                key={view}
                {...{ title, icon }}
                about={viewSummaries[view]}
                onClick={() => showView(view)}
              />
            ))}
          </div>
        </section>

        <section className="stack">
          <h2 className="eyebrow">Write an agent</h2>
          <div className="agents-cards">
            {templates
              .filter(({ value }) => value !== 'a2a')
              .map(({ value, label, icon, about }) => (
                <Card
                  key={value}
                  title={`${label} agent`}
                  {...{ icon, about }}
                  onClick={() => openAgentDialog({ kind: 'new', template: value })}
                />
              ))}
          </div>
        </section>

        <p className="row small muted">
          <Shortcut keys="Mod+K" /> finds every command, agent and turn.
        </p>
      </div>
    </div>
  );
}

function Card({
  title,
  icon: Icon,
  about,
  onClick,
}: {
  title: string;
  icon: LucideIcon;
  about?: string;
  onClick(): void;
}) {
  return (
    <button type="button" className="card agents-card" onClick={onClick}>
      <span className="row">
        <Icon />
        <strong>{title}</strong>
      </span>
      <span className="small muted">{about}</span>
    </button>
  );
}

function Overview({ agents }: { agents: AgentInfo[] }) {
  const usage = useUsage();
  return (
    <div className="card agents-overview">
      <table className="table" aria-label="Running agents">
        <thead>
          <tr>
            {['Agent', 'Status', 'State', 'Uptime', 'CPU', 'Memory', 'Sent', 'Received'].map((title) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {agents.map((agent) => {
            const { name, run, states } = agent;
            const own = usage[name];
            return (
              <tr key={name} className="numeric">
                <td>
                  <button
                    type="button"
                    className="row"
                    onClick={() => select({ kind: 'agent', agent: name })}
                  >
                    <AgentName name={name} />
                  </button>
                </td>
                <td>
                  <Status agent={agent} />
                </td>
                <td className="mono truncate" title={states?.join(', ')}>
                  {states?.join(', ')}
                </td>
                <td>{run && <Uptime since={run.startedAt} />}</td>
                <td>{own && formatCpu(own.cpu)}</td>
                <td>{own && formatBytes(own.memoryBytes)}</td>
                <td>{own && formatRate(own.sent)}</td>
                <td>{own && formatRate(own.received)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
