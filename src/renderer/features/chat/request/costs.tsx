import './request.css';
import type { ReactNode } from 'react';
import { describeCost, describeTokens, formatTokens } from '../../../../model/loom/figures.ts';
import type { Totals } from '../../../../model/loom/threads.ts';
import { omissionsOf, type RequestReport } from '../../../../model/requests/request.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Notice } from '../../../ui/feedback/notice.tsx';

/** What each agent's model calls cost for one request, and what the figures leave out. */
export function Costs({ report, compact }: { report: RequestReport; compact?: boolean }) {
  const { agents, totals } = report;
  const row = (key: string, name: ReactNode, own: Totals) => (
    <tr key={key} className="numeric">
      <th scope="row">{name}</th>
      <td>{own.turns}</td>
      <td title={describeTokens(own)}>{compact ? formatTokens(own) : describeTokens(own)}</td>
      <td>{describeCost(own)}</td>
    </tr>
  );
  return (
    <>
      {totals.turns === 0 ? (
        <p className="small muted">No model call is recorded for it.</p>
      ) : (
        <table className="request-costs small" aria-label="Cost">
          <thead>
            <tr>
              {['Agent', 'Turns', 'Tokens', 'Cost'].map((title) => (
                <th key={title}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {agents.map(
              ({ agent, totals: own }) => own.turns > 0 && row(agent, <AgentName name={agent} />, own),
            )}
          </tbody>
          <tfoot>{row('all', 'In all', totals)}</tfoot>
        </table>
      )}
      {omissionsOf(report).map((omission) => (
        <Notice key={omission} tone="warning">
          {omission}
        </Notice>
      ))}
    </>
  );
}
