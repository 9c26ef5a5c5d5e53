import { Copy, Eye, EyeOff } from 'lucide-react';
import { useState } from 'react';
import type { SpanAddress } from '../../../api/spans.ts';
import { api } from '../../app/api.ts';
import { useQuery } from '../../app/use-query.ts';
import { Code } from '../../ui/code.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { ErrorNotice, Loading } from '../../ui/feedback/notice.tsx';
import { Facts } from '../../ui/section.tsx';
import { copyText } from '../../ui/transfer.ts';
import { useOnReturn } from '../../ui/use-on-return.ts';

export default function SpansPage() {
  const { data: address, error, reload } = useQuery((options) => api.spans.address(undefined, options), []);
  // A command or another window may have changed it.
  useOnReturn(reload);
  const open = (change: { port?: number; newToken?: boolean }) => () =>
    api.spans.open(change).finally(reload);
  const close = () => api.spans.close().finally(reload);
  const remedies = (
    <>
      <Button small onClick={open({})}>
        Try again
      </Button>
      <Button small onClick={open({ port: 0 })}>
        Use a free port
      </Button>
    </>
  );
  return (
    <div className="stack">
      <h3>Spans from other programs</h3>
      <p className="muted">
        A program that Conclave did not start can send its OpenTelemetry spans here, in the GenAI or
        OpenInference conventions. Its model calls become threads under its service name, and count against
        the daily caps. Agents that Conclave starts need none of this.
      </p>
      <ErrorNotice
        error={error}
        actions={
          <Button small onClick={close}>
            Forget the address
          </Button>
        }
      />
      {address === undefined && !error && <Loading />}
      {address === null && (
        <div className="row">
          <Button variant="primary" onClick={open({})}>
            Open an address
          </Button>
          <span className="small muted">It is on this machine only, behind a token.</span>
        </div>
      )}
      {address && (
        <>
          <ErrorNotice error={address.problem} actions={remedies} />
          <Address address={address} />
          <div className="row">
            <Button onClick={open({ newToken: true })}>Replace the token</Button>
            <Button onClick={close}>Stop taking spans</Button>
          </div>
        </>
      )}
    </div>
  );
}

function Address({ address: { url, token, variables } }: { address: SpanAddress }) {
  const [revealed, setRevealed] = useState(false);
  const lines = Object.entries(variables)
    .map(([name, value]) => `${name}=${value}`)
    .join('\n');
  const shown = (text: string) => (revealed ? text : text.replace(token, '•'.repeat(12)));
  const copyable = (label: string, text: string) => (
    <span className="row">
      <code>{shown(text)}</code>
      <IconButton small icon={Copy} label={`Copy the ${label}`} onClick={() => copyText(text)} />
    </span>
  );
  return (
    <>
      <Facts facts={{ Address: copyable('address', url), 'Bearer token': copyable('token', token) }} />
      <p className="muted">Give the program these variables:</p>
      <Code text={shown(lines)} />
      <div className="row">
        <Button variant="primary" icon={Copy} onClick={() => copyText(lines)}>
          Copy the variables
        </Button>
        <Button variant="ghost" icon={revealed ? EyeOff : Eye} onClick={() => setRevealed(!revealed)}>
          {revealed ? 'Hide the token' : 'Show the token'}
        </Button>
      </div>
    </>
  );
}
