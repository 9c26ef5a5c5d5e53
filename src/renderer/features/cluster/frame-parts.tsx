import { Check, ChevronsUpDown, Laptop, LayoutGrid, Server } from 'lucide-react';
import type { ErrorInfo } from '../../../base/errors.ts';
import { accessError, accessWords, type ClusterStatus } from '../../../model/cluster.ts';
import { showView } from '../../app/navigation.ts';
import { Button } from '../../ui/controls/button.tsx';
import { Menu } from '../../ui/controls/menu.tsx';
import { Tooltip } from '../../ui/controls/tooltip.tsx';
import { ErrorNotice } from '../../ui/feedback/notice.tsx';
import { viewedHost, viewHost } from '../../ui/viewed-host.ts';
import { isReachable, isViewed, needsToken, openClusterDialog, useCluster } from './store.ts';
import { openHost } from './switching.ts';

/** Names the host whose agents the sidebar lists, and switches to another. It is hidden outside a cluster. */
export function HostSwitcher() {
  const status = useCluster((cluster) => cluster.status);
  const name = viewedHost ?? (status?.link && status.name);
  if (!name) return null;
  const Icon = viewedHost ? Server : Laptop;
  const hosts = (status?.hosts ?? []).map((host) => ({
    label:
      host.access.type === 'granted'
        ? host.name
        : `${host.name} (${accessWords[host.access.type].toLowerCase()})`,
    icon: isViewed(host) ? Check : host.access.type === 'self' ? Laptop : Server,
    disabled: !isReachable(host),
    run: () => openHost(host),
  }));
  return (
    <Menu
      items={[
        ...hosts,
        'separator',
        { label: 'All hosts', icon: LayoutGrid, run: () => showView('cluster') },
      ]}
    >
      <button type="button" className="cluster-switcher row" data-remote={viewedHost !== undefined}>
        <Icon />
        <span className="visually-hidden">Host:</span>
        <strong className="truncate grow">{name}</strong>
        <span className="small muted">{viewedHost ? 'Remote' : 'This host'}</span>
        <ChevronsUpDown />
      </button>
    </Menu>
  );
}

/** Names the remote host in the status bar, so that it is clear where actions go even with the sidebar closed. */
export function RemoteItem() {
  if (viewedHost === undefined) return null;
  return (
    <Tooltip text={`Every view shows ${viewedHost}, and acts there. Click for all hosts.`}>
      <button type="button" className="status-item cluster-remote" onClick={() => showView('cluster')}>
        <Server />
        On {viewedHost}
      </button>
    </Tooltip>
  );
}

/** While the viewed host is out of reach, every view is out of date. */
export function HostTrouble() {
  const status = useCluster((cluster) => cluster.status);
  const error = status && viewedHost !== undefined ? troubleWith(viewedHost, status) : undefined;
  const host = status?.hosts.find(isViewed);
  const actions = (
    <>
      {host && needsToken(host) && (
        <Button
          small
          variant="primary"
          onClick={() => openClusterDialog({ kind: 'unlock', host: host.name })}
        >
          Enter its token…
        </Button>
      )}
      <Button small onClick={() => viewHost(undefined)}>
        Back to this host
      </Button>
    </>
  );
  const hint = `The views of ${viewedHost} are out of date until it is back in reach.`;
  return <ErrorNotice banner error={error && { ...error, hint }} actions={actions} />;
}

function troubleWith(name: string, { link, hosts }: ClusterStatus): ErrorInfo | undefined {
  if (!link) return { code: 'no_cluster', message: `This host has left the cluster that ${name} is in.` };
  const access = hosts.find(isViewed)?.access.type ?? 'offline';
  if (access === 'granted' || access === 'connecting' || access === 'self') return undefined;
  return link.error ?? accessError(name, access);
}
