import { Copy, ListPlus, PencilLine } from 'lucide-react';
import { useMemo } from 'react';
import { parseExact } from '../../../base/exact-json.ts';
import { formatBytes, formatTime } from '../../../base/format.ts';
import { formatTerm } from '../../../model/messages/filter.ts';
import type { RecordedMessage } from '../../../model/messages/message.ts';
import { readablePayload, readPayload } from '../../../model/messages/payload.ts';
import { summarize } from '../../../model/messages/summary.ts';
import { api } from '../../app/api.ts';
import { services } from '../../app/services.ts';
import { useQuery } from '../../app/use-query.ts';
import { AgentName } from '../../ui/agent-name.tsx';
import { IconButton } from '../../ui/controls/button.tsx';
import { Menu } from '../../ui/controls/menu.tsx';
import { Segmented } from '../../ui/controls/segmented.tsx';
import { ErrorNotice, Notice } from '../../ui/feedback/notice.tsx';
import { type JsonPath, JsonView, MaskedText } from '../../ui/json-view.tsx';
import { Facts, Section } from '../../ui/section.tsx';
import { copyText } from '../../ui/transfer.ts';
import { compose, draftOf } from './draft.ts';
import { Marks } from './log/row-parts.tsx';
import { narrowFilter, useHistory, usePreferences } from './store.ts';

/** A filter can hold only so much, so a long value is matched by how it begins. */
const LONGEST_VALUE = 200;

function filterByValue(path: JsonPath, value: string, exclude: boolean): void {
  const field = path.map((step) => (typeof step === 'number' ? '[]' : `.${step}`)).join('');
  // `from` and `is` alone mean something else; the dot says that the payload's field is meant.
  const name = /^\.(from|is)$/.test(field) ? field : field.slice(1);
  const nameable =
    /^\.[\p{L}_$@][\p{L}\p{N}_.$@[\]-]*$/u.test(field) && !path.some((step) => /[.[\]]/.test(String(step)));
  if (nameable && value.length <= LONGEST_VALUE) narrowFilter(formatTerm(name, value, exclude));
  else narrowFilter((exclude ? '-' : '') + JSON.stringify(value.slice(0, LONGEST_VALUE)));
}

export default function MessageDetails({ id }: { id: number }) {
  const revision = useHistory((history) => history.revision);
  const { data: message, error } = useQuery(() => api.messages.get({ id }), [id, revision]);
  if (message) return <Loaded message={message} />;
  return (
    error && (
      <Section title={`Message ${id}`}>
        <ErrorNotice error={error} />
      </Section>
    )
  );
}

function Loaded({ message }: { message: RecordedMessage }) {
  const { id, at, sender, address, content, original, dropped } = message;
  const form = usePreferences((preferences) => preferences.form);
  const { recipient, bytes } = useMemo(() => summarize(message), [message]);
  const title = (
    <>
      Message {id} <Marks message={message} />
    </>
  );
  const actions = content !== '' && (
    <>
      <IconButton
        small
        icon={Copy}
        label="Copy"
        onClick={() => copyText(form === 'raw' ? content : readablePayload(content))}
      />
      <IconButton
        small
        icon={ListPlus}
        label="Add as a case"
        onClick={() => services.addCase({ type: 'message', id })}
      />
      <IconButton small icon={PencilLine} label="Edit and resend" onClick={() => compose(draftOf(content))} />
    </>
  );
  const forms = (
    <Segmented
      label="Form"
      value={form}
      onChange={(next) => usePreferences.setState({ form: next })}
      options={[
        { value: 'decoded', label: 'Decoded' },
        { value: 'raw', label: 'Raw' },
      ]}
    />
  );
  return (
    <>
      <Section title={title} actions={actions}>
        {dropped && <Notice tone="warning">{dropped}</Notice>}
        <Facts
          facts={{
            From: <Sender name={sender} />,
            To: recipient,
            Address: sender !== address && !message.handling?.includes('injected') && address,
            Time: `${formatTime(at)}, ${new Date(at).toLocaleDateString(undefined, { dateStyle: 'medium' })}`,
            Size: content !== '' && formatBytes(bytes),
          }}
        />
      </Section>
      {content !== '' && (
        <Section title="Payload" actions={forms}>
          <Payload content={content} raw={form === 'raw'} />
        </Section>
      )}
      {original !== undefined && (
        <Section title="Before the edit">
          <Payload content={original} raw={form === 'raw'} />
        </Section>
      )}
    </>
  );
}

function Sender({ name }: { name: string }) {
  const items = [
    { label: 'Show only this sender', run: () => narrowFilter(formatTerm('from', name)) },
    { label: 'Hide this sender', run: () => narrowFilter(formatTerm('from', name, true)) },
  ];
  return (
    <Menu items={items}>
      <button type="button">
        <AgentName name={name} />
      </button>
    </Menu>
  );
}

function Payload({ content, raw }: { content: string; raw: boolean }) {
  const payload = useMemo(() => readPayload(content, parseExact), [content]);
  if (!raw) return <JsonView value={payload} onFilter={filterByValue} />;
  return (
    <p className="mono message-raw">
      <MaskedText text={content} />
    </p>
  );
}
