import { Fragment } from 'react';
import { formatCount, formatTime } from '../../../../base/format.ts';
import { messageMarks } from '../../../../model/messages/filter.ts';
import type { RecordedMessage } from '../../../../model/messages/message.ts';
import { Badge } from '../../../ui/controls/badge.tsx';
import { MaskedText } from '../../../ui/json-view.tsx';
import type { LogRow } from './rows.ts';

export function Marks({ message }: { message: Pick<RecordedMessage, 'handling' | 'dropped'> }) {
  return messageMarks(message).map((mark) => (
    <Badge key={mark} tone={mark === 'dropped' ? 'danger' : mark === 'injected' ? 'accent' : 'warning'}>
      {mark}
    </Badge>
  ));
}

/** A row's marks, its count of repeats, and its kind and preview with what `highlight` finds marked. */
export function Gist({ row, highlight }: { row: LogRow; highlight: RegExp | undefined }) {
  const marked = (text = '') =>
    (highlight ? text.split(highlight) : [text]).map((piece, at) => (
      <Fragment key={at}>{at % 2 === 1 ? <mark>{piece}</mark> : <MaskedText text={piece} />}</Fragment>
    ));
  return (
    <>
      <Marks message={row} />
      {row.count > 1 && (
        <Badge
          title={`${row.streamed === undefined ? 'Repeated' : 'Streamed'} until ${formatTime(row.lastAt)}`}
        >
          ×{formatCount(row.count)}
        </Badge>
      )}
      <span
        className={row.bytes > 0 ? 'mono truncate' : 'truncate'}
        data-quiet={row.heartbeat || row.streamed !== undefined || row.dropped !== undefined}
      >
        {row.kind && <b className="log-kind">{marked(row.kind)} </b>}
        {marked(row.bytes > 0 ? row.preview : row.dropped)}
      </span>
    </>
  );
}
