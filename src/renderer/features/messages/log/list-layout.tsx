import { PencilLine } from 'lucide-react';
import { memo } from 'react';
import { formatBytes, formatTime } from '../../../../base/format.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { editAndResend } from '../draft.ts';
import { Gist } from './row-parts.tsx';
import type { LogRow } from './rows.ts';

export const LIST_ROW = 28;

export function ListHeader() {
  return (
    <>
      <th className="log-time">Time</th>
      <th className="log-from">From</th>
      <th className="log-to">To</th>
      <th className="log-size">Size</th>
      <th className="log-gist">Message</th>
    </>
  );
}

interface ListCellsProps {
  row: LogRow;
  recipient: string | undefined;
  highlight: RegExp | undefined;
}

export const ListCells = memo(function ListCells({ row, recipient, highlight }: ListCellsProps) {
  return (
    <>
      <td className="log-time mono muted">{formatTime(row.at)}</td>
      <td className="log-from" title={row.address}>
        <AgentName name={row.sender} />
      </td>
      <td className="log-to">
        {recipient ? <AgentName name={recipient} /> : <span className="muted">all</span>}
      </td>
      <td className="log-size small numeric muted">{row.bytes > 0 && formatBytes(row.bytes)}</td>
      <td className="log-gist">
        <Gist row={row} highlight={highlight} />
        <ResendButton row={row} />
      </td>
    </>
  );
});

/** This is a plain button, since a tooltip in each of forty rows would be too slow to draw ten times a second. */
export function ResendButton({ row }: { row: LogRow }) {
  if (row.bytes === 0) return null;
  return (
    <button
      type="button"
      className="icon-button log-resend"
      data-small
      tabIndex={-1}
      aria-label="Edit and resend"
      title="Edit and resend"
      onClick={(event) => {
        event.stopPropagation();
        void editAndResend(row.id);
      }}
    >
      <PencilLine />
    </button>
  );
}
