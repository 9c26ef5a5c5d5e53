import type { ErrorInfo } from '../base/errors.ts';
import type { AgentActivity, AgentInfo } from '../model/agents/agent.ts';
import { type Approval, briefOfApproval } from '../model/approvals.ts';
import type { Deployment } from './deployment.ts';
import type { EngineLink } from './loom/engine-link.ts';
import type { DeploymentRelay } from './relay.ts';

/** What a running agent's row shows besides its status. */
export type RunDetails = AgentActivity &
  Pick<
    AgentInfo,
    'deadGenes' | 'lastError' | 'travel' | 'notRecorded' | 'missingKey' | 'approvals' | 'nestedApprovals'
  >;

/** A running agent's row in the list of agents. */
export interface AgentRow {
  name: string;
  details(): RunDetails;
  /** Changes only the fields that it is given. */
  setDetails(details: RunDetails): void;
  /** The error as the user may see it, with secrets masked. */
  presented(error: ErrorInfo): ErrorInfo;
}

/** Shows on the row which calls the gateway cannot record. Returns a function that stops that. */
export function followNotices(row: AgentRow, { gateway: { notices } }: Deployment): () => void {
  const show = () => {
    const missingKey = notices.missingKeyOf(row.name);
    if (missingKey) row.setDetails({ missingKey });
    const shown = notices.of(row.name).map((notice) => row.presented(notice));
    setList(row, 'notRecorded', shown);
  };
  show();
  return notices.changed.add((name) => name === row.name && show());
}

/**
 * Shows on the row the calls that wait for the user: the agent's own, and those of agents that it has asked.
 * Returns a function that stops that.
 */
export function followApprovals(
  row: AgentRow,
  deployment: Deployment,
  engine: EngineLink,
  relay: DeploymentRelay | undefined,
): () => void {
  const { approvals } = deployment.loom.activity;
  const isBehindOwnAsk = ({ agent, request }: Approval) =>
    agent !== row.name && request && relay?.asking.askersOf(agent, request).includes(row.name);
  return approvals.changed.add(() => {
    setList(row, 'approvals', approvals.list(engine).map(briefOfApproval));
    setList(row, 'nestedApprovals', approvals.list().filter(isBehindOwnAsk).map(briefOfApproval));
  });
}

/** An empty list removes the field, and announces no change if the row did not have it. */
function setList<Field extends 'notRecorded' | 'approvals' | 'nestedApprovals'>(
  row: AgentRow,
  field: Field,
  list: NonNullable<RunDetails[Field]>,
): void {
  if (list.length > 0 || row.details()[field])
    row.setDetails({ [field]: list.length > 0 ? list : undefined });
}
