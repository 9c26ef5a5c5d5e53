import { plural } from '../../base/format.ts';
import type { AgentInfo, Exit } from './agent.ts';

const words = {
  installing: 'Installing',
  starting: 'Starting',
  connected: 'Connected',
  retrying: 'Retrying',
  off_relay: 'Running',
  stopping: 'Stopping',
  stopped: 'Stopped',
  exited: 'Exited',
  crashed: 'Crashed',
  restarting: 'Restarting',
  broken: 'Broken',
} as const;

const backlogWords = {
  busy: 'Busy',
  lagging: 'Lagging',
  stuck: 'Stuck',
  blocked: 'Blocked',
  dropped: 'Dropped',
} as const;

/** The one word that the window and the command line both use for a row. */
export function statusWord({ status, paused, backlog, deadGenes, untrusted, approvals }: AgentInfo) {
  if (approvals && status.type !== 'stopping' && backlog?.state !== 'dropped') return 'Waiting';
  if (status.type === 'connected') {
    if (paused && backlog?.state !== 'dropped') return 'Paused';
    if (backlog) return backlogWords[backlog.state];
    if (deadGenes?.length) return 'Impaired';
  }
  if (untrusted !== undefined && status.type === 'stopped') return 'Untrusted';
  return words[status.type];
}

/** What an agent is behind with, and what it has lost. Undefined for one that has kept up. */
export function describeBacklog({ status, paused, backlog, lost, approvals }: AgentInfo): string | undefined {
  // A handler that waits for the user is not slow, and nothing else is held up by it.
  if (approvals && backlog?.state === 'busy' && !lost) return undefined;
  const isDropped = backlog?.state === 'dropped';
  const { gene, forMs, waiting } = (status.type === 'connected' && (isDropped || !paused) && backlog) || {};
  const parts = [
    isDropped && status.type === 'connected' && 'the relay disconnected it',
    gene && `in "${gene}"${forMs ? ` for ${formatUptime(forMs)}` : ''}`,
    !gene && backlog?.state === 'blocked' && forMs && `no answer for ${formatUptime(forMs)}`,
    waiting && `${plural(waiting, 'message')} ${isDropped ? 'not handled' : 'waiting'}`,
    lost && `${plural(lost, 'message')} lost when the relay dropped it`,
  ];
  return parts.filter(Boolean).join('; ') || undefined;
}

export const describeExit = ({ code, signal }: Exit): string => signal ?? `exit code ${code}`;

/** The two largest units: `42s`, `3m 05s`, `2h 10m`, `4d 01h`. */
export function formatUptime(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const pair = (large: number, unit: string, small: number, subunit: string) =>
    `${Math.floor(large)}${unit} ${String(Math.floor(small)).padStart(2, '0')}${subunit}`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return pair(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 86_400) return pair(seconds / 3600, 'h', (seconds / 60) % 60, 'm');
  return pair(seconds / 86_400, 'd', (seconds / 3600) % 24, 'h');
}

/** Every peer hears the demo's messages, so the user is told which of their own agents are connected. */
export function describeDemoListeners(all: AgentInfo[], demo: AgentInfo[]): string | undefined {
  const others = all.filter(
    ({ name, status }) => status.type === 'connected' && !demo.some((row) => row.name === name),
  );
  if (others.length === 0) return undefined;
  return `Also running, and hearing the demo's messages: ${others.map(({ name }) => name).join(', ')}.`;
}
