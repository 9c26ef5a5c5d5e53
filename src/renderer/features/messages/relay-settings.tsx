import type { RelaySettings } from '../../../model/messages/relay.ts';
import { api } from '../../app/api.ts';
import { useQuery, useStoredValue } from '../../app/use-query.ts';
import { Segmented } from '../../ui/controls/segmented.tsx';
import { ErrorNotice, Notice, Pending } from '../../ui/feedback/notice.tsx';
import { toast } from '../../ui/feedback/toast.tsx';
import { ApplyRow } from '../../ui/forms/apply-row.tsx';
import { Checkbox, Field, Input, Select } from '../../ui/forms/form.tsx';
import { submitWith } from '../../ui/forms/submit.ts';
import { useAction } from '../../ui/forms/use-action.ts';
import { useForm } from '../../ui/forms/use-form.ts';
import { useRelay } from './store.ts';

function fieldsOf({ host, port, join, messagesPerMinute, idleSeconds, webSocket }: RelaySettings) {
  return {
    mode: (join ? 'joined' : 'own') as 'joined' | 'own',
    webSocket: webSocket !== undefined,
    host,
    port: String(port),
    join: join ?? '',
    messagesPerMinute: String(messagesPerMinute ?? ''),
    idleSeconds: String(idleSeconds ?? ''),
    webHost: webSocket?.host ?? '127.0.0.1',
    webPort: String(webSocket?.port ?? 8890),
    tokenSecret: webSocket?.tokenSecret ?? '',
    certFile: webSocket?.certFile ?? '',
    keyFile: webSocket?.keyFile ?? '',
  };
}
type RelayFields = ReturnType<typeof fieldsOf>;

function settingsOf({ mode, webSocket, ...text }: RelayFields): RelaySettings {
  const given = (value: string) => value.trim() || undefined;
  const number = (value: string) => (given(value) ? Number(value) : undefined);
  const files = { certFile: given(text.certFile), keyFile: given(text.keyFile) };
  return {
    host: text.host,
    port: Number(text.port),
    join: mode === 'joined' ? text.join : undefined,
    messagesPerMinute: number(text.messagesPerMinute),
    idleSeconds: number(text.idleSeconds),
    webSocket: webSocket
      ? { host: text.webHost, port: Number(text.webPort), tokenSecret: given(text.tokenSecret), ...files }
      : undefined,
  };
}

const reread = async () => fieldsOf(await api.messages.relay.settings());

export default function RelayPage() {
  const { data, error, reload } = useStoredValue(() => api.messages.relay.settings(), []);
  return data ? <RelayForm settings={data} reload={reload} /> : <Pending error={error} />;
}

function RelayForm({ settings, reload }: { settings: RelaySettings; reload(): Promise<void> }) {
  const form = useForm('relay-settings', fieldsOf(settings), { reread });
  const { values, bind } = form;
  const { data: stored } = useQuery(() => api.agents.secrets.list(), []);
  const apply = useAction(async () => {
    await form.submit(async () => {
      const current = await reread();
      await api.messages.relay.configure(settingsOf({ ...current, ...form.changes })).finally(reload);
    });
    toast('The relay has its new settings.');
  });
  const port = { type: 'number', required: true, min: 0, max: 65535 };
  const secrets = new Set(
    [values.tokenSecret, ...(stored?.secrets.map(({ name }) => name) ?? [])].filter(Boolean),
  );

  const own = (
    <>
      <div className="row">
        <Field label="Listen on" hint="127.0.0.1 is this machine only. 0.0.0.0 is every network.">
          <Input required {...bind('host')} />
        </Field>
        <Field label="Port">
          <Input {...port} {...bind('port')} />
        </Field>
      </div>
      {!/^\s*(localhost|::1|127\.[\d.]+)?\s*$/.test(values.host) && (
        <Notice tone="warning">
          The plain protocol has no authentication or encryption. Anyone who can reach this machine will be
          able to read and send messages.
        </Notice>
      )}
      <div className="row">
        <Field label="Messages a minute" hint="For each peer. The rest are dropped.">
          <Input type="number" min={1} placeholder="No limit" {...bind('messagesPerMinute')} />
        </Field>
        <Field label="Idle seconds" hint="A peer that sends nothing for this long is disconnected.">
          <Input type="number" min={1} placeholder="No limit" {...bind('idleSeconds')} />
        </Field>
      </div>
      <Checkbox
        label="Take WebSocket peers too"
        hint="Programs only: a web page is always refused."
        checked={values.webSocket}
        onChange={bind('webSocket').onChange}
      />
      {values.webSocket && (
        <>
          <div className="row">
            <Field label="WebSocket host">
              <Input required {...bind('webHost')} />
            </Field>
            <Field label="WebSocket port">
              <Input {...port} {...bind('webPort')} />
            </Field>
            <Field label="Token" hint="One of your stored secrets.">
              <Select options={[{ value: '', label: 'None' }, ...secrets]} {...bind('tokenSecret')} />
            </Field>
          </div>
          <div className="row">
            <Field label="TLS certificate">
              <Input placeholder="A PEM file; none for ws://" {...bind('certFile')} />
            </Field>
            <Field label="TLS key">
              <Input {...bind('keyFile')} />
            </Field>
          </div>
        </>
      )}
    </>
  );

  return (
    <form className="stack" onSubmit={submitWith(apply.run)}>
      <RelayState />
      <div>
        <Segmented
          label="Which relay"
          {...bind('mode')}
          options={[
            { value: 'own', label: 'Run my own' },
            { value: 'joined', label: "Join someone else's" },
          ]}
        />
      </div>
      {values.mode === 'own' ? (
        own
      ) : (
        <Field
          label="Their address"
          hint="Your agents connect there, unencrypted, and the log shows all its traffic. Rules do not apply."
        >
          <Input required placeholder="host:8888" {...bind('join')} />
        </Field>
      )}
      <ApplyRow form={form} apply={apply} subject="A field that you edited">
        <span className="small muted">A change of address disconnects every peer.</span>
      </ApplyRow>
    </form>
  );
}

function RelayState() {
  const status = useRelay((relay) => relay.status);
  if (!status) return null;
  const { state, bridge } = status;
  if (state.type === 'down' || state.type === 'joining') {
    return state.error ? <ErrorNotice error={state.error} /> : <Notice>Connecting…</Notice>;
  }
  const own = state.type === 'listening' ? state : undefined;
  return (
    <>
      <Notice tone={own?.warnings.length ? 'warning' : 'success'}>
        {own ? 'Listening on' : 'Joined to'}{' '}
        {[state.address, own?.webSocketUrl].filter(Boolean).join(' and ')}.
        {bridge?.connected && ` Joined to other relays through NATS at ${bridge.servers}.`}
        {own?.warnings.map((warning) => ` ${warning}`)}
      </Notice>
      <ErrorNotice error={bridge?.error} />
    </>
  );
}
