import { ShieldQuestion } from 'lucide-react';
import { create } from 'zustand';
import type { AgentInfo } from '../../model/agents/agent.ts';
import { type Approval, nameApprovals } from '../../model/approvals.ts';
import { api } from '../app/api.ts';
import { Button } from '../ui/controls/button.tsx';
import { AgentNote } from './agent-note.tsx';

interface ApprovalsState {
  waiting: Approval[];
  /** The approvals whose dialog the user has closed without an answer. */
  postponed: string[];
  /** The requests that are on show in the chat. Their approvals are answered there, so no dialog opens unasked. */
  answeredInPlace: string[];
  /** The approval whose dialog the user has asked for. */
  reviewing?: string;
}

export const useApprovals = create<ApprovalsState>(() => ({
  waiting: [],
  postponed: [],
  answeredInPlace: [],
}));

/** Opens the dialog on one approval or on the oldest, and then on the others that were put off. */
export function reviewApprovals(id = useApprovals.getState().waiting[0]?.id): void {
  useApprovals.setState({ postponed: [], reviewing: id });
}

/** In an agent's row: what it waits for, and a reload that waits with it. */
export function WaitingApprovals({ agent: { name, approvals, heldReload } }: { agent: AgentInfo }) {
  if (!approvals && !heldReload) return null;
  return (
    <AgentNote role="status">
      {approvals && <p>Needs your approval: {nameApprovals(approvals)}</p>}
      {heldReload && <p className="muted">{heldReload} was saved. The reload waits for this work.</p>}
      <div className="row wrap">
        {approvals && (
          <Button small icon={ShieldQuestion} onClick={() => reviewApprovals(approvals[0]?.id)}>
            Review
          </Button>
        )}
        {heldReload && (
          <Button small onClick={() => api.agents.restart({ names: [name] })}>
            Drop it and reload
          </Button>
        )}
      </div>
    </AgentNote>
  );
}
