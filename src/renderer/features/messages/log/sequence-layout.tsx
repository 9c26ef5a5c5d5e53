import { type CSSProperties, memo, useMemo, useRef } from 'react';
import { useShallow } from 'zustand/react/shallow';
import { formatTime } from '../../../../base/format.ts';
import { AgentName, hueOf } from '../../../ui/agent-name.tsx';
import { useRelay } from '../store.ts';
import { ResendButton } from './list-layout.tsx';
import { Gist } from './row-parts.tsx';
import type { LogRow } from './rows.ts';

export const SEQUENCE_ROW = 42;
const MOST_LANES = 24;
const OTHERS = 'Others';

/**
 * One lane for each agent in the rows on screen, and for each connected agent that has a row elsewhere, so that
 * its lane does not come and go with scrolling. A lane keeps its place for as long as it is there.
 */
export function useLanes(
  rows: LogRow[],
  drawn: LogRow[],
  recipientOf: (row: LogRow) => string | undefined,
): string[] {
  const known = useRef<string[]>([]);
  const connected = useRelay(
    useShallow(({ status }) => status?.peers.map(({ name, address }) => name ?? address) ?? []),
  );
  return useMemo(() => {
    const present = new Set([
      ...rows.map(({ sender }) => sender).filter((sender) => connected.includes(sender)),
      ...drawn.flatMap((row) => [row.sender, recipientOf(row) || row.sender]),
    ]);
    const all = [...new Set([...known.current.filter((lane) => present.has(lane)), ...present])];
    const lanes = all.length > MOST_LANES ? [...all.slice(0, MOST_LANES - 1), OTHERS] : all;
    if (lanes.join('\n') !== known.current.join('\n')) known.current = lanes;
    return known.current;
  }, [rows, drawn, connected, recipientOf]);
}

export function SequenceHeader({ lanes }: { lanes: string[] }) {
  return (
    <>
      <th className="log-time">Time</th>
      <th className="log-lanes">
        {lanes.map((lane) => (
          <span key={lane} className="log-lane-name">
            <AgentName name={lane} />
          </span>
        ))}
      </th>
    </>
  );
}

interface SequenceCellsProps {
  row: LogRow;
  recipient: string | undefined;
  lanes: string[];
  highlight: RegExp | undefined;
}

/** An arrow to the recipient, or a dotted line across all lanes for a message that names none. */
export const SequenceCells = memo(function SequenceCells({
  row,
  recipient,
  lanes,
  highlight,
}: SequenceCellsProps) {
  const laneOf = (name: string) => (lanes.includes(name) ? lanes.indexOf(name) : lanes.length - 1);
  const from = laneOf(row.sender);
  const to = recipient ? laneOf(recipient) : undefined;
  const [left, right] = to === undefined ? [0, lanes.length - 1] : [Math.min(from, to), Math.max(from, to)];
  const direction = to === undefined ? 'all' : to > from ? 'right' : to < from ? 'left' : 'self';
  const style = { ...hueOf(row.sender), '--from': from, '--left': left, '--right': right } as CSSProperties;
  const leftwards = direction === 'left' || (direction !== 'right' && from > (lanes.length - 1) / 2);
  return (
    <>
      <td className="log-time mono muted">{formatTime(row.at)}</td>
      <td className="log-lanes" style={style}>
        <span className="visually-hidden">
          {row.sender} to {recipient || 'all'}:{' '}
        </span>
        {row.dropped === undefined && <span className="log-arrow" data-direction={direction} />}
        <span className="log-origin" />
        <span className="log-label row" data-leftwards={leftwards}>
          <Gist row={row} highlight={highlight} />
        </span>
        <ResendButton row={row} />
      </td>
    </>
  );
});
