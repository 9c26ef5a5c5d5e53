import { useState } from 'react';
import { onHost } from '../../../api/on-host.ts';
import { isPlainProgram } from '../../../model/agents/agent.ts';
import type { ClusterHost } from '../../../model/cluster.ts';
import { localApi } from '../../app/api.ts';
import { useNavigation } from '../../app/navigation.ts';
import { useQuery } from '../../app/use-query.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { ErrorNotice, Notice } from '../../ui/feedback/notice.tsx';
import { attempt, toast } from '../../ui/feedback/toast.tsx';
import { Checkbox, Field, Input, Select } from '../../ui/forms/form.tsx';
import { useForm } from '../../ui/forms/use-form.ts';
import { viewedHost, viewHost } from '../../ui/viewed-host.ts';
import { JoinDialog } from './join-dialog.tsx';
import { ShellLine } from './shell-line.tsx';
import { type ClusterDialog, closeClusterDialog, needsToken, useCluster } from './store.ts';

export default function OpenDialog({ dialog }: { dialog: ClusterDialog }) {
  if (dialog.kind === 'join') return <JoinDialog />;
  if (dialog.kind === 'leave') return <LeaveDialog />;
  return dialog.kind === 'send' ? <SendDialog first={dialog.host} /> : <UnlockDialog first={dialog.host} />;
}

/** A choice among the hosts that fitted when the dialog opened. */
function useHostChoice(fits: (host: ClusterHost) => boolean, first: string | undefined) {
  const [options] = useState(() =>
    (useCluster.getState().status?.hosts ?? []).filter(fits).map(({ name }) => name),
  );
  const [value, onChange] = useState(first ?? options[0] ?? '');
  return { options, value, onChange };
}

function UnlockDialog({ first }: { first?: string }) {
  const choice = useHostChoice(needsToken, first);
  const host = choice.value;
  const form = useForm(`unlock:${first ?? ''}`, { token: '' }, { secret: ['token'] });
  const { token } = form.values;
  return (
    <FormDialog
      title={first ? `Enter the token of ${first}` : "Enter a host's token"}
      verb="Connect"
      disabled={!token.trim()}
      form={form}
      action={() => localApi.cluster.unlock({ host, token })}
      onClose={closeClusterDialog}
    >
      {!first && (
        <Field label="Host">
          <Select {...choice} />
        </Field>
      )}
      <p>In the workspace on {host}, this prints it:</p>
      <ShellLine text="conclave cluster token" />
      <Field label="Token" hint="It is kept with this workspace's secrets, and never crosses the network.">
        <Input type="password" autoComplete="off" className="mono" {...form.bind('token')} />
      </Field>
    </FormDialog>
  );
}

function SendDialog({ first }: { first?: string }) {
  const choice = useHostChoice(({ access }) => access.type === 'granted', first);
  const host = choice.value;
  const there = onHost(localApi, host);
  const here = useQuery(() => localApi.agents.list(), []);
  const listedThere = useQuery(() => there.agents.list(), [host]);
  const own = here.data?.agents;
  // While another host's list is read, the last one says nothing of what would be replaced.
  const taken = listedThere.loading ? undefined : listedThere.data?.agents;
  // An instance has no folder of its own, and a command has no DNA.
  const sendable =
    own?.filter(({ name, agent, kind }) => name === agent && kind && !isPlainProgram(kind)) ?? [];
  const [picked, pick] = useState(useNavigation.getState().agent);
  const agent = sendable.find(({ name }) => name === picked) ?? sendable[0];
  const form = useForm('send-agent', { typed: '', wantsStart: true });
  const { typed, wantsStart } = form.values;
  const name = typed.trim() || agent?.name;
  const replace = taken?.some((each) => each.name === name) ?? false;
  const trusted = agent?.untrusted === undefined;

  async function send(): Promise<void> {
    const sent = await localApi.cluster.send({ host, agent: agent?.name ?? '', name, replace });
    const leftOut = sent.leftOut.map(({ path }) => path).join(', ');
    toast(`Sent ${sent.agent} to ${host}${leftOut && `, without ${leftOut}`}.`);
    // It has arrived even if it will not start, so the dialog must not offer to send it again.
    if (wantsStart && trusted) void attempt(() => there.agents.start({ names: [sent.agent] }));
  }

  return (
    <FormDialog
      title="Send an agent"
      verb={replace ? 'Replace' : 'Send'}
      danger={replace}
      disabled={!agent || listedThere.loading}
      form={form}
      action={send}
      onClose={closeClusterDialog}
    >
      <p className="muted">
        Its code and files travel as DNA. Its <code>.env</code>, secrets, state and logs stay here.
      </p>
      <div className="row">
        <Field label="Agent" error={own && !agent ? 'This host has no agent to send.' : undefined}>
          <Select options={sendable.map((each) => each.name)} value={agent?.name ?? ''} onChange={pick} />
        </Field>
        <Field label="To">
          <Select {...choice} />
        </Field>
      </div>
      <Field label="Name there">
        <Input placeholder={agent?.name} {...form.bind('typed')} />
      </Field>
      <Checkbox
        label="Start it"
        hint={!trusted && 'You have not trusted it here, so it arrives untrusted.'}
        checked={wantsStart && trusted}
        disabled={!trusted}
        onChange={form.bind('wantsStart').onChange}
      />
      <ErrorNotice error={here.error ?? listedThere.error} />
      {replace && (
        <Notice tone="warning">
          {host} already has {name}. That one is stopped and moved to the trash there, with its state, and its
          secrets must be granted again.
        </Notice>
      )}
    </FormDialog>
  );
}

function LeaveDialog() {
  async function leave(): Promise<void> {
    await localApi.cluster.leave();
    if (viewedHost !== undefined) viewHost(undefined);
  }
  return (
    <FormDialog title="Leave the cluster" verb="Leave" danger action={leave} onClose={closeClusterDialog}>
      <p>
        Agents here and on the other hosts keep running, and no longer hear each other. The server's address
        and password are forgotten; the hosts' tokens are kept.
      </p>
    </FormDialog>
  );
}
