import './agent-status.css';
import {
  Circle,
  CircleCheck,
  CircleDot,
  CirclePause,
  CircleSlash,
  CircleX,
  Hourglass,
  LoaderCircle,
  type LucideIcon,
  RefreshCw,
  ShieldQuestion,
  TriangleAlert,
  Unplug,
} from 'lucide-react';
import type { AgentInfo, AgentKind } from '../../model/agents/agent.ts';
import { formatUptime, statusWord } from '../../model/agents/status-text.ts';
import type { Tone } from '../ui/controls/badge.tsx';
import { useNow } from '../ui/use-now.ts';

const looks: Record<ReturnType<typeof statusWord>, [Tone, LucideIcon]> = {
  Installing: ['accent', LoaderCircle],
  Starting: ['accent', LoaderCircle],
  Connected: ['success', CircleDot],
  Running: ['success', CircleDot],
  Waiting: ['warning', ShieldQuestion],
  Paused: ['warning', CirclePause],
  Busy: ['accent', Hourglass],
  Lagging: ['warning', Hourglass],
  Stuck: ['danger', Hourglass],
  Blocked: ['danger', CircleSlash],
  Dropped: ['danger', Unplug],
  Impaired: ['warning', TriangleAlert],
  Retrying: ['warning', Unplug],
  Restarting: ['warning', RefreshCw],
  Stopping: ['neutral', LoaderCircle],
  Stopped: ['neutral', Circle],
  Exited: ['neutral', CircleCheck],
  Untrusted: ['warning', ShieldQuestion],
  Crashed: ['danger', CircleX],
  Broken: ['danger', TriangleAlert],
};

export const kindNames: Record<AgentKind, string> = {
  typescript: 'TypeScript',
  python: 'Python',
  dna: 'DNA',
  command: 'Command',
  project: 'Project',
};

export function Status({ agent, iconOnly }: { agent: AgentInfo; iconOnly?: boolean }) {
  const word = statusWord(agent);
  const [tone, Icon] = looks[word];
  return (
    <span className="agent-status" data-tone={agent.problem && tone === 'success' ? 'warning' : tone}>
      <Icon className={Icon === LoaderCircle ? 'spin' : undefined} />
      {iconOnly ? <span className="visually-hidden">{word}</span> : word}
    </span>
  );
}

export function Uptime({ since }: { since: number }) {
  return <span className="numeric">{formatUptime(useNow() - since)}</span>;
}

export function Countdown({ to }: { to: number }) {
  return <span className="numeric">in {formatUptime(to - useNow() + 999)}</span>;
}
