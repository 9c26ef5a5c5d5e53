import { Copy } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { SentToModel } from '../../../../api/loom.ts';
import { plural } from '../../../../base/format.ts';
import type { Message, Query } from '../../../../model/loom/context.ts';
import type { Tool } from '../../../../model/loom/entries.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { Dialog } from '../../../ui/dialog.tsx';
import { ErrorNotice, Loading } from '../../../ui/feedback/notice.tsx';
import { copyText } from '../../../ui/transfer.ts';
import { closeLoomDialog } from '../store.ts';
import { ValueView } from '../transcript/value.tsx';
import { type TreeNode, titleOf } from '../tree/tree.ts';

const PAGE = 60;

const payloadOf = (sent: SentToModel) => (sent.type === 'query' ? sent.query : sent.body);

export function SentDialog({ node }: { node: TreeNode }) {
  const { data, error } = useQuery(() => api.loom.sent({ id: node.id }), [node]);
  const sent = data?.value;
  const copy = async () =>
    copyText(JSON.stringify(payloadOf((await api.loom.sent({ id: node.id, whole: true })).value), null, 2));
  const footer = (
    <>
      <span className="grow muted small">
        {sent?.type === 'request'
          ? "The agent's own request, with secrets masked."
          : 'Secrets are masked. Turns that were summarized appear as their summary.'}
      </span>
      <Button icon={Copy} onClick={copy}>
        Copy as JSON
      </Button>
    </>
  );
  return (
    <Dialog
      title={`What the model was sent for ${titleOf(node).toLowerCase()}`}
      size="large"
      footer={footer}
      onClose={closeLoomDialog}
    >
      <ErrorNotice error={error} />
      {!sent && !error && <Loading />}
      {sent?.type === 'request' && <RequestParts sent={sent} />}
      {sent?.type === 'query' && <QueryParts query={sent.query} />}
    </Dialog>
  );
}

function RequestParts({
  sent: { system, tools, body },
}: {
  sent: Extract<SentToModel, { type: 'request' }>;
}) {
  return (
    <>
      {system && (
        <Part label="System">
          <ValueView value={system} lines={20} />
        </Part>
      )}
      <Part label="Request">
        <Tools tools={tools} />
        <ValueView value={body} lines={300} />
      </Part>
    </>
  );
}

function Tools({ tools }: { tools: Tool[] }) {
  return (
    tools.length > 0 && (
      <details>
        <summary className="small">
          {plural(tools.length, 'tool')}: {tools.map(({ name }) => name).join(', ')}
        </summary>
        <ValueView value={tools} lines={200} />
      </details>
    )
  );
}

function QueryParts({ query: { messages, tools, toolChoice, identity } }: { query: Query }) {
  const [length, setLength] = useState(PAGE);
  const { system: _, ...sampling } = identity;
  return (
    <>
      <Part label="Settings">
        <ValueView value={JSON.stringify({ toolChoice, ...sampling })} language="json" />
        <Tools tools={tools} />
      </Part>
      {messages.slice(0, length).map((message, index) => (
        <MessagePart key={index} message={message} />
      ))}
      {messages.length > length && (
        <button type="button" className="loom-gap link small" onClick={() => setLength(length + PAGE)}>
          {plural(messages.length - length, 'later message')}
        </button>
      )}
    </>
  );
}

function MessagePart({ message }: { message: Message }) {
  const calls = message.role === 'assistant' ? message.calls : [];
  return (
    <Part label={message.role}>
      {message.text !== undefined && <ValueView value={message.text} lines={20} />}
      {calls.map(({ id, gate, args }) => (
        <ValueView key={id} value={`${gate}(${args})`} language="js" />
      ))}
    </Part>
  );
}

function Part({ label, children }: { label: string; children: ReactNode }) {
  return (
    <div className="loom-sent">
      <span className="eyebrow">{label}</span>
      <div className="stack">{children}</div>
    </div>
  );
}
