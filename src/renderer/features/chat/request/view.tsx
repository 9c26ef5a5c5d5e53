import { Copy, GitBranch, MessagesSquare, Waypoints } from 'lucide-react';
import { formatTime } from '../../../../base/format.ts';
import { formatTerm } from '../../../../model/messages/filter.ts';
import { type RequestReport, statusWords, summarizeRequest } from '../../../../model/requests/request.ts';
import { api } from '../../../app/api.ts';
import { useViewActive } from '../../../app/navigation.ts';
import { services } from '../../../app/services.ts';
import { useStoredValue, useStream } from '../../../app/use-query.ts';
import { Badge, type Tone } from '../../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { EmptyState, ErrorNotice, Pending } from '../../../ui/feedback/notice.tsx';
import { Select } from '../../../ui/forms/form.tsx';
import { copyText } from '../../../ui/transfer.ts';
import { openChat, showRequest, useChat } from '../store.ts';
import { Costs } from './costs.tsx';
import { Sequence } from './sequence.tsx';
import { Waterfall } from './waterfall.tsx';

const tones: Record<RequestReport['status'], Tone> = {
  running: 'accent',
  answered: 'success',
  failed: 'danger',
  cancelled: 'neutral',
  unanswered: 'warning',
};

export default function RequestView() {
  const active = useViewActive();
  const { request, drawing } = useChat();
  const recent = useStoredValue((options) => api.requests.list({}, options), []);
  const id = request ?? recent.data?.[0]?.id;
  const { data: report, error } = useStream<RequestReport>(
    active && id !== undefined && ((options) => api.requests.watch({ id }, options)),
    [id, active],
  );
  if (id === undefined) {
    if (!recent.data) return <Pending banner error={recent.error} />;
    return (
      <EmptyState
        icon={Waypoints}
        title="No requests yet"
        actions={<Button onClick={() => openChat()}>Open the chat</Button>}
      >
        A request is one ask, with all that it caused in every agent.
      </EmptyState>
    );
  }

  const listed = (recent.data ?? []).map((each) => ({
    value: each.id,
    label: `${formatTime(each.at).slice(0, 8)}  ${each.asker} → ${each.agent}: ${each.line.slice(0, 70)}`,
  }));
  return (
    <div className="fill">
      <div className="toolbar">
        <Select
          className="grow"
          aria-label="Request"
          value={id}
          options={
            listed.some(({ value }) => value === id)
              ? listed
              : [{ value: id, label: report?.line ?? id }, ...listed]
          }
          onChange={showRequest}
        />
        <Segmented
          label="Drawing"
          value={drawing}
          onChange={(next) => useChat.setState({ drawing: next })}
          options={[
            { value: 'waterfall', label: 'Waterfall' },
            { value: 'sequence', label: 'Sequence' },
          ]}
        />
        <IconButton
          icon={MessagesSquare}
          label="Show its messages"
          onClick={() => services.showMessages(formatTerm('request', id))}
        />
        <IconButton
          icon={GitBranch}
          label="Show its threads"
          onClick={() => services.showThreads({ request: id })}
        />
        <IconButton icon={Copy} label="Copy its id" onClick={() => copyText(id)} />
      </div>
      <ErrorNotice banner error={error} />
      {report && (
        <div className="scroll">
          <div className="stack padded">
            <p className="row wrap">
              <Badge tone={tones[report.status]}>{statusWords[report.status]}</Badge>
              <span className="muted">{summarizeRequest(report)}</span>
            </p>
            {drawing === 'waterfall' ? <Waterfall report={report} /> : <Sequence report={report} />}
            <Costs report={report} />
          </div>
        </div>
      )}
    </div>
  );
}
