import { Ellipsis, LogOut, Plug, SearchX, Send, Server } from 'lucide-react';
import { useState } from 'react';
import { plural } from '../../../base/format.ts';
import type { ClusterStatus } from '../../../model/cluster.ts';
import type { BridgeStatus } from '../../../model/messages/relay.ts';
import { Badge } from '../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { Menu } from '../../ui/controls/menu.tsx';
import { EmptyState, ErrorNotice, Loading } from '../../ui/feedback/notice.tsx';
import { SearchInput } from '../../ui/forms/form.tsx';
import { HostCard } from './host-card.tsx';
import { ShellLine } from './shell-line.tsx';
import { openClusterDialog, useCluster } from './store.ts';

const serveLine = (servers: string) => `conclave serve --nats ${servers.replaceAll(' ', '')} --allow-control`;

export default function ClusterView() {
  const status = useCluster((cluster) => cluster.status);
  if (!status) return <Loading />;
  return status.link ? <Hosts status={status} link={status.link} /> : <Welcome />;
}

function Welcome() {
  const join = (
    <Button variant="primary" icon={Plug} onClick={() => openClusterDialog({ kind: 'join' })}>
      Join a cluster…
    </Button>
  );
  return (
    <div className="scroll fill">
      <div className="cluster-welcome">
        <EmptyState icon={Server} title="Run agents on several machines" actions={join}>
          Hosts that share a NATS server act as one relay. From here you start and stop their agents, send
          them new ones, and open their logs, graphs and threads.
        </EmptyState>
        <ol className="card stack padded">
          <li>
            Start NATS on one machine. Give it users and TLS if others reach it.
            <ShellLine text="nats-server -js" />
          </li>
          <li>
            On each machine that is to run agents, start a host.
            <ShellLine text={serveLine('nats://hub:4222')} />
          </li>
          <li>
            Print its token there. You enter it here once you have joined.
            <ShellLine text="conclave cluster token" />
          </li>
        </ol>
      </div>
    </div>
  );
}

function LinkBadge({ link }: { link: BridgeStatus }) {
  if (link.connected) return <Badge tone="success">NATS</Badge>;
  return link.error ? <Badge tone="danger">NATS is away</Badge> : <Badge tone="accent">Joining</Badge>;
}

function Hosts({ status: { hosts, fixed, saved }, link }: { status: ClusterStatus; link: BridgeStatus }) {
  const [filter, setFilter] = useState('');
  const shown = hosts.filter(({ name }) => name.toLowerCase().includes(filter.trim().toLowerCase()));
  const change = () => openClusterDialog({ kind: 'join' });
  return (
    <>
      <div className="toolbar cluster-toolbar">
        <h2>{plural(hosts.length, 'host')}</h2>
        <LinkBadge link={link} />
        <span className="mono muted truncate grow">{link.servers}</span>
        <SearchInput label="Filter hosts" value={filter} onChange={setFilter} />
        <Button
          icon={Send}
          disabled={!hosts.some(({ access }) => access.type === 'granted')}
          onClick={() => openClusterDialog({ kind: 'send' })}
        >
          Send an agent…
        </Button>
        {!fixed && (
          <Menu
            items={[
              { label: 'Join another…', icon: Plug, run: change },
              {
                label: 'Leave…',
                icon: LogOut,
                danger: true,
                run: () => openClusterDialog({ kind: 'leave' }),
              },
            ]}
          >
            <IconButton icon={Ellipsis} label="More for the cluster" />
          </Menu>
        )}
      </div>
      <ErrorNotice
        banner
        error={link.error}
        actions={
          !fixed && (
            <Button small onClick={change}>
              Change the server…
            </Button>
          )
        }
      />
      {shown.length === 0 ? (
        <EmptyState
          icon={SearchX}
          title={`${plural(hosts.length, 'host')} hidden`}
          actions={<Button onClick={() => setFilter('')}>Clear the filter</Button>}
        />
      ) : (
        <div className="scroll">
          <ul className="cluster-hosts" aria-label="Hosts">
            {shown.map((host) => (
              <HostCard key={host.name} host={host} />
            ))}
            {hosts.length === 1 && link.connected && (
              <li className="cluster-invitation stack padded">
                <h3>No other host yet</h3>
                <p className="muted">Start one on another machine, and it shows here.</p>
                <ShellLine text={serveLine(saved && !fixed ? saved.url : link.servers)} />
              </li>
            )}
          </ul>
        </div>
      )}
    </>
  );
}
