import { describeError, type ErrorInfo } from '../../base/errors.ts';
import { formatBytes, plural } from '../../base/format.ts';
import { nameApprovals } from '../approvals.ts';
import { describeRefusals } from '../budget/caps.ts';
import { type BudgetStatus, capsStopping } from '../budget/status.ts';
import { type AgentInfo, type AgentsSnapshot, type AgentUsage, statusError } from './agent.ts';
import { describeBacklog, formatUptime, statusWord } from './status-text.ts';

type Row = AgentInfo & { usage?: AgentUsage; capped?: string };

/** What `conclave ls` shows. */
export interface AgentListing {
  rows: Row[];
  /** The rows as a table's text, under their headings. */
  cells: string[][];
  notices: AgentsSnapshot['notices'];
}

/** A GET of this path from a host, with the API's token as its bearer, gives the `AgentListing` as JSON. */
export const LISTING_PATH = '/listing';

export function listAgents(
  { agents, notices }: AgentsSnapshot,
  budget: BudgetStatus | undefined,
  usage?: Record<string, AgentUsage>,
): AgentListing {
  const rows = agents.map((agent): Row => {
    const caps = budget ? capsStopping(agent, budget) : [];
    const capped = caps.length > 0 ? describeRefusals(caps) : undefined;
    return { ...agent, usage: usage?.[agent.name], capped };
  });
  return { rows, cells: cellsOf(rows, usage !== undefined), notices };
}

function cellsOf(rows: Row[], withUsage: boolean): string[][] {
  const usageCells = (usage?: AgentUsage) =>
    usage
      ? [
          `${usage.cpu.toFixed(0)}%`,
          formatBytes(usage.memoryBytes),
          usage.sent.toFixed(1),
          usage.received.toFixed(1),
        ]
      : ['', '', '', ''];
  return [
    [
      'NAME',
      'KIND',
      'STATUS',
      'UPTIME',
      'RESTARTS',
      ...(withUsage ? ['CPU', 'MEMORY', 'SENT/S', 'RECEIVED/S'] : []),
      'DETAIL',
    ],
    ...rows.map((row) => [
      row.name,
      row.kind ?? '',
      statusWord(row).toLowerCase(),
      row.run ? formatUptime(Date.now() - row.run.startedAt) : '',
      row.restarts > 0 ? String(row.restarts) : '',
      ...(withUsage ? usageCells(row.usage) : []),
      detail(row).replace(/\s*\n\s*/g, ' '),
    ]),
  ];
}

function detail(agent: Row): string {
  const { status, travel, states, folder, lastError, problem, deadGenes = [], notRecorded = [] } = agent;
  const root = agent.root ?? folder;
  const describe = (error: ErrorInfo) =>
    describeError(error).replace(`${root}/`, '').replace(`${root}\\`, '');
  const error = statusError(status);
  if (error) return describe(error);
  if (problem) return `runs as it was started, and cannot restart: ${describe(problem)}`;
  if (travel) return `asks to travel to ${travel.host}:${travel.port}; answer with \`conclave travel\``;
  if (status.type === 'installing') return status.step;
  if (status.type === 'retrying') return status.reason;
  const faults =
    lastError && `${plural(lastError.count, 'handler error')}, the last at ${describe(lastError.error)}`;
  return [
    agent.approvals && `needs your approval of ${nameApprovals(agent.approvals)}; see \`conclave approvals\``,
    agent.heldReload && `${agent.heldReload} was saved, and the reload waits`,
    agent.capped,
    describeBacklog(agent),
    agent.missingKey?.message,
    ...deadGenes.map(describe),
    states?.join(', '),
    faults,
    ...notRecorded.map(describe),
  ]
    .filter(Boolean)
    .join('; ');
}
