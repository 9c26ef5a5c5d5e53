import { KeyRound, Laptop, LogOut, Plug, Send, Server } from 'lucide-react';
import { inGroup, type PaletteEntry } from '../../app/commands.ts';
import { viewedHost, viewHost } from '../../ui/viewed-host.ts';
import { isReachable, isViewed, needsToken, openClusterDialog, useCluster } from './store.ts';
import { openHost } from './switching.ts';

const status = () => useCluster.getState().status;
const hosts = () => status()?.hosts ?? [];
const outside = () => !status()?.link && 'Join a cluster first.';
const fixed = () => status()?.fixed && 'This host was started with --nats.';

export const clusterCommands = inGroup('Cluster', [
  {
    id: 'cluster.join',
    title: 'Join a cluster…',
    icon: Plug,
    keywords: ['nats', 'machines'],
    view: 'cluster',
    unavailable: fixed,
    run: () => openClusterDialog({ kind: 'join' }),
  },
  {
    id: 'cluster.unlock',
    title: "Enter a host's token…",
    icon: KeyRound,
    unavailable: () => outside() || (!hosts().some(needsToken) && 'No host needs one.'),
    run: () => openClusterDialog({ kind: 'unlock' }),
  },
  {
    id: 'cluster.send',
    title: 'Send an agent to a host…',
    icon: Send,
    keywords: ['dna', 'deploy'],
    unavailable: () =>
      outside() ||
      (!hosts().some(({ access }) => access.type === 'granted') && "Enter a host's token first."),
    run: () => openClusterDialog({ kind: 'send' }),
  },
  {
    id: 'cluster.home',
    title: 'Back to this host',
    icon: Laptop,
    unavailable: () => viewedHost === undefined && 'The window shows it already.',
    run: () => viewHost(undefined),
  },
  {
    id: 'cluster.leave',
    title: 'Leave the cluster…',
    icon: LogOut,
    unavailable: () => outside() || fixed(),
    run: () => openClusterDialog({ kind: 'leave' }),
  },
]);

export function searchHosts(): PaletteEntry[] {
  return hosts()
    .filter((host) => isReachable(host) && !isViewed(host))
    .map((host) => ({
      id: `cluster.open:${host.name}`,
      title: `Open host ${host.name}`,
      group: 'Cluster',
      icon: Server,
      run: () => openHost(host),
    }));
}
