import {
  ChevronDown,
  ChevronRight,
  Copy,
  ListPlus,
  LoaderCircle,
  RotateCw,
  ShieldQuestion,
  Waypoints,
} from 'lucide-react';
import { useState } from 'react';
import { printable } from '../../../base/printable.ts';
import type { Approval } from '../../../model/approvals.ts';
import { type Exchange, showPayload } from '../../../model/chat.ts';
import { type RequestReport, summarizeRequest } from '../../../model/requests/request.ts';
import { api } from '../../app/api.ts';
import { services } from '../../app/services.ts';
import { useQuery, useStream } from '../../app/use-query.ts';
import { ApprovalCall } from '../../shared/approval-call.tsx';
import { useApprovals } from '../../shared/approvals.tsx';
import { AgentName } from '../../ui/agent-name.tsx';
import { Code } from '../../ui/code.tsx';
import { Button, IconButton, Unprompted } from '../../ui/controls/button.tsx';
import { ErrorNotice } from '../../ui/feedback/notice.tsx';
import { useAction } from '../../ui/forms/use-action.ts';
import { Markdown } from '../../ui/markdown.tsx';
import { copyText } from '../../ui/transfer.ts';
import { Costs } from './request/costs.tsx';
import { Waterfall } from './request/waterfall.tsx';
import { send, showRequest } from './store.ts';

export function ExchangeView({ stored, isLast }: { stored: Exchange; isLast: boolean }) {
  const { request } = stored;
  const isOpen = stored.status === 'running';
  const live = useStream<Exchange>(isOpen && ((options) => api.chat.follow({ request }, options)), [
    request,
    isOpen,
  ]);
  const { agent, question, status, streamed, answer, error } = (isOpen && live.data) || stored;
  const approvals = useApprovals(({ waiting }) => waiting).filter((each) => each.request === request);
  const asked = showPayload(question);
  const answered = answer === undefined ? undefined : showPayload(answer);
  const again = isLast && (
    <Button small icon={RotateCw} onClick={() => send(agent, question)}>
      Ask again
    </Button>
  );
  return (
    <article className="chat-exchange stack" aria-label={`Ask to ${agent}`} aria-busy={status === 'running'}>
      <div className="chat-question">
        {asked.isJson ? <Code text={printable(asked.text)} language="json" /> : printable(asked.text)}
      </div>
      <div className="row">
        <AgentName name={agent} />
        {status === 'running' && approvals.length === 0 && (
          <LoaderCircle className="spin muted" role="img" aria-hidden={false} aria-label="At work" />
        )}
        <span className="grow" />
        {status !== 'running' && (
          <IconButton
            small
            icon={ListPlus}
            label="Add as a case"
            onClick={() => services.addCase({ type: 'exchange', conversation: stored.conversation, request })}
          />
        )}
        {answered && (
          <IconButton small icon={Copy} label="Copy the answer" onClick={() => copyText(answered.text)} />
        )}
      </div>
      {answered?.isJson && <Code text={printable(answered.text)} language="json" />}
      {answered && !answered.isJson && <Markdown text={printable(answered.text) || '*(empty)*'} />}
      {!answered && streamed && <Markdown text={printable(streamed)} />}
      {approvals.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
      <ErrorNotice error={error} />
      {(status === 'cancelled' || status === 'failed') && (
        <p className="row muted">
          {status === 'cancelled' && 'Stopped.'}
          {again}
        </p>
      )}
      <RequestFigures request={request} running={status === 'running'} />
    </article>
  );
}

function ApprovalCard({ approval }: { approval: Approval }) {
  const answer = useAction((allow: boolean) => api.loom.approve({ id: approval.id, allow }));
  const title = `Allow ${approval.call.gate}?`;
  return (
    <section className="chat-approval stack" data-tone="warning" aria-label={title}>
      <h3 className="row">
        <ShieldQuestion />
        {title}
      </h3>
      <ApprovalCall approval={approval} />
      <ErrorNotice error={answer.error} />
      <div className="row">
        <span className="grow" />
        <Unprompted>
          <Button onClick={() => answer.run(false)}>Deny</Button>
          <Button variant="primary" busy={answer.busy} onClick={() => answer.run(true)}>
            Allow
          </Button>
        </Unprompted>
      </div>
    </section>
  );
}

/** One line of figures, which unfolds into the messages, turns and cost behind an answer. */
function RequestFigures({ request: id, running }: { request: string; running: boolean }) {
  const [open, setOpen] = useState(false);
  // Work may go on after the answer, so what is unfolded stays live.
  const live = useStream<RequestReport>(
    (open || running) && ((options) => api.requests.watch({ id }, options)),
    [id, open || running],
  );
  const read = useQuery((options) => api.requests.get({ id }, options), [id, open, running]);
  const report = live.data ?? read.data;
  if (!report) {
    if (!read.error || running) return null;
    const { code, message } = read.error;
    const why =
      code === 'unknown_request'
        ? 'The history has no messages of it.'
        : `Its messages could not be read. ${message}`;
    return <p className="small muted">{why}</p>;
  }
  const Chevron = open ? ChevronDown : ChevronRight;
  return (
    <>
      <button
        type="button"
        className="chat-figures small muted"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        <Chevron />
        {summarizeRequest(report)}
      </button>
      {open && (
        <section className="chat-behind stack" aria-label="Behind this answer">
          <Waterfall report={report} compact />
          <Costs report={report} compact />
          <Button small icon={Waypoints} onClick={() => showRequest(id)}>
            Open the request
          </Button>
        </section>
      )}
    </>
  );
}
