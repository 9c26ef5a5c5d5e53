import {
  Ban,
  Check,
  CircleAlert,
  CircleDashed,
  CircleX,
  CodeXml,
  CornerDownRight,
  FoldVertical,
  GitBranch,
  LoaderCircle,
  type LucideIcon,
  MessageSquare,
  Scissors,
  ScrollText,
  Sparkles,
  Wrench,
} from 'lucide-react';
import { plural } from '../../../base/format.ts';
import type { ThreadStatus } from '../../../model/loom/threads.ts';
import { AgentName } from '../../ui/agent-name.tsx';
import { Badge, type Tone } from '../../ui/controls/badge.tsx';
import { type EntityBranch, isHead, type TreeNode } from './tree/tree.ts';

export const statuses: Record<ThreadStatus, { label: string; tone: Tone; icon: LucideIcon }> = {
  running: { label: 'Running', tone: 'accent', icon: LoaderCircle },
  unfinished: { label: 'Unfinished', tone: 'neutral', icon: CircleDashed },
  completed: { label: 'Completed', tone: 'success', icon: Check },
  truncated: { label: 'Truncated', tone: 'warning', icon: Scissors },
  cancelled: { label: 'Cancelled', tone: 'neutral', icon: Ban },
  failed: { label: 'Failed', tone: 'danger', icon: CircleX },
};

export function statusOf({ id, nodes }: EntityBranch, running: readonly string[]): ThreadStatus {
  return nodes.at(-1)?.ending?.status ?? (running.includes(id) ? 'running' : 'unfinished');
}

export function StatusBadge({ status }: { status: ThreadStatus }) {
  const { label, tone, icon } = statuses[status];
  return (
    <Badge tone={tone} icon={icon}>
      {label}
    </Badge>
  );
}

export function StatusIcon({ status }: { status: ThreadStatus }) {
  const { label, tone, icon: Icon } = statuses[status];
  const className = status === 'running' ? 'loom-toned spin' : 'loom-toned';
  return <Icon className={className} data-tone={tone} role="img" aria-hidden={false} aria-label={label} />;
}

/** Whether anything failed within a turn, or within what its row has folded away. */
export function ErrorsIcon({ count }: { count: number }) {
  const label = plural(count, 'error');
  return (
    count > 0 && (
      <CircleAlert
        className="loom-toned"
        data-tone="danger"
        role="img"
        aria-hidden={false}
        aria-label={label}
      />
    )
  );
}

export function Scripted() {
  return (
    <Badge tone="warning" icon={ScrollText} title="A script wrote these replies, not a model.">
      Scripted
    </Badge>
  );
}

export function Author({ agent }: { agent: string }) {
  return agent ? <AgentName name={agent} /> : <span className="loom-author">No agent</span>;
}

function iconOf(node: TreeNode): LucideIcon {
  if (node.kind === 'fold') return FoldVertical;
  if (node.calls.includes('js')) return CodeXml;
  if (node.kind === 'turn') return node.calls.some((gate) => gate !== 'done') ? Wrench : Sparkles;
  if (!isHead(node) || node.branch.origin === 'root') return MessageSquare;
  return node.branch.origin === 'fork' ? GitBranch : CornerDownRight;
}

export function NodeIcon({ node }: { node: TreeNode }) {
  const Icon = iconOf(node);
  return <Icon className="loom-icon" data-kind={isHead(node) ? node.branch.origin : node.kind} />;
}
