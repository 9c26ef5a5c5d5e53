import {
  CircleDot,
  Ellipsis,
  GitBranch,
  KeyRound,
  Laptop,
  LoaderCircle,
  Lock,
  type LucideIcon,
  RadioTower,
  Send,
  Server,
  ShieldX,
  Trash2,
  Unplug,
} from 'lucide-react';
import { accessWords, type ClusterHost, type HostAccess } from '../../../model/cluster.ts';
import { localApi } from '../../app/api.ts';
import { useViewActive } from '../../app/navigation.ts';
import { Badge, type Tone } from '../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { Menu } from '../../ui/controls/menu.tsx';
import { Notice } from '../../ui/feedback/notice.tsx';
import { HostAgents } from './host-agents.tsx';
import { isReachable, isViewed, needsToken, openClusterDialog } from './store.ts';
import { openHost } from './switching.ts';

const looks: Record<HostAccess['type'], { tone: Tone; icon: LucideIcon; about?: string }> = {
  self: { tone: 'accent', icon: CircleDot },
  granted: { tone: 'success', icon: CircleDot },
  connecting: { tone: 'neutral', icon: LoaderCircle, about: 'Showing it the token.' },
  locked: { tone: 'warning', icon: Lock, about: 'It shares its messages. Controlling it takes its token.' },
  refused: { tone: 'danger', icon: ShieldX, about: 'Its token has changed since it was stored here.' },
  closed: {
    tone: 'neutral',
    icon: RadioTower,
    about: 'It shares its messages. To control it, start it with --allow-control.',
  },
  offline: {
    tone: 'danger',
    icon: Unplug,
    about: 'It does not answer. It is tried again every few seconds.',
  },
};

const platforms: Record<string, string> = { linux: 'Linux', darwin: 'macOS', win32: 'Windows' };

function describeMachine({ about, access }: ClusterHost): string {
  if (about) return `${platforms[about.platform] ?? about.platform} · Conclave ${about.version}`;
  return access.type === 'self' ? 'Cut off from the others' : 'Out of reach';
}

export function HostCard({ host }: { host: ClusterHost }) {
  const { name, access, hasToken, clash } = host;
  const { tone, icon, about: explanation } = looks[access.type];
  const Icon = access.type === 'self' ? Laptop : Server;
  const active = useViewActive();
  const granted = access.type === 'granted';
  return (
    <li className="card cluster-host" aria-label={name} data-viewed={isViewed(host)}>
      <header className="row">
        <Icon />
        <div className="grow">
          <h3 className="row">
            <span className="truncate" title={name}>
              {name}
            </span>
            <Badge tone={tone} icon={icon}>
              {accessWords[access.type]}
            </Badge>
          </h3>
          <p className="small muted truncate">{describeMachine(host)}</p>
        </div>
        {isReachable(host) && (
          <Button small aria-label={`Open ${name}`} onClick={() => openHost(host, { view: 'home' })}>
            Open
          </Button>
        )}
        {hasToken && (
          <Menu
            items={[
              granted && {
                label: 'Send an agent…',
                icon: Send,
                run: () => openClusterDialog({ kind: 'send', host: name }),
              },
              granted && {
                label: 'Show its threads',
                icon: GitBranch,
                run: () => openHost(host, { view: 'loom' }),
              },
              {
                label: 'Forget its token',
                icon: Trash2,
                danger: true,
                run: () => localApi.cluster.forget({ host: name }),
              },
            ]}
          >
            <IconButton small icon={Ellipsis} label={`More for ${name}`} />
          </Menu>
        )}
      </header>
      {clash && (
        <Notice banner tone="warning">
          Several hosts have this name. Give each its own with <code>--name</code>.
        </Notice>
      )}
      {isReachable(host) ? (
        active && <HostAgents key={granted ? access.session : 0} host={host} />
      ) : (
        <div className="cluster-aside">
          <p className="muted">{explanation}</p>
          {needsToken(host) && (
            <Button icon={KeyRound} onClick={() => openClusterDialog({ kind: 'unlock', host: name })}>
              Enter its token…
            </Button>
          )}
        </div>
      )}
    </li>
  );
}
