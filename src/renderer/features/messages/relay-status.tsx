import {
  Activity,
  CircleAlert,
  Network,
  Pause,
  RadioTower,
  SlidersHorizontal,
  TriangleAlert,
} from 'lucide-react';
import { formatBytes, formatCount, plural } from '../../../base/format.ts';
import { api } from '../../app/api.ts';
import { openDrawer, showSettings } from '../../app/layout.ts';
import { showView } from '../../app/navigation.ts';
import { Button } from '../../ui/controls/button.tsx';
import { Tooltip } from '../../ui/controls/tooltip.tsx';
import { ErrorNotice } from '../../ui/feedback/notice.tsx';
import { copyText } from '../../ui/transfer.ts';
import { useRelay } from './store.ts';

interface ItemProps {
  icon: typeof Activity;
  tip: string;
  tone?: 'warning' | 'danger';
  onClick(): void;
  children: string;
}

function Item({ icon: Icon, tip, tone, onClick, children }: ItemProps) {
  return (
    <Tooltip text={tip}>
      <button type="button" className="status-item relay-item" data-tone={tone} onClick={onClick}>
        <Icon />
        {children}
      </button>
    </Tooltip>
  );
}

const configure = () => showSettings('relay');

export function RelayItems() {
  const status = useRelay((relay) => relay.status);
  if (!status) return null;
  const { state, bridge, peers } = status;
  if (state.type === 'down' || state.type === 'joining') {
    return (
      <Item icon={CircleAlert} tone="danger" tip={state.error?.message ?? 'Connecting'} onClick={configure}>
        {state.type === 'down' ? 'No relay' : `Joining ${state.address}`}
      </Item>
    );
  }
  const own = state.type === 'listening';
  const tip = `${own ? `Your relay, with ${plural(peers.length, 'peer')}` : "Someone else's relay"}. Click to copy its address.`;
  return (
    <>
      <Item icon={RadioTower} tip={tip} onClick={() => copyText(state.address, 'Copied the address')}>
        {own ? state.address : `Joined ${state.address}`}
      </Item>
      {own && state.warnings.length > 0 && (
        <Item icon={TriangleAlert} tone="warning" tip={state.warnings.join(' ')} onClick={configure}>
          Open to the network
        </Item>
      )}
      {bridge && (
        <Item
          icon={Network}
          tone={bridge.connected ? undefined : 'warning'}
          tip={bridge.error?.message ?? `Joined to other relays at ${bridge.servers}`}
          onClick={configure}
        >
          {bridge.connected ? 'NATS' : `NATS is away, ${formatBytes(bridge.waitingBytes)} waiting`}
        </Item>
      )}
    </>
  );
}

export function TrafficItems() {
  const rate = useRelay(({ status }) => status?.messagesPerSecond ?? 0);
  const active = useRelay(({ rules }) => rules?.rules.filter(({ enabled }) => enabled).length ?? 0);
  const held = useRelay(({ rules }) => rules?.heldCount ?? 0);
  return (
    <>
      <Item icon={Activity} tip="Messages a second" onClick={() => showView('messages')}>
        {`${formatCount(rate)} msg/s`}
      </Item>
      {active + held > 0 && (
        <Item
          icon={held > 0 ? Pause : SlidersHorizontal}
          tone="warning"
          tip="The relay is interfering with messages"
          onClick={() => openDrawer('rules')}
        >
          {held > 0 ? `${formatCount(held)} held` : plural(active, 'rule')}
        </Item>
      )}
    </>
  );
}

/** With no relay or no recording, every view is misleading, so this spans the window. */
export function RelayTrouble() {
  const state = useRelay(({ status }) => status?.state);
  const recording = useRelay(({ status }) => status?.recordingError);
  const error = state && 'error' in state ? state.error : undefined;
  const free = Number(error?.context?.freePort);
  async function retry(moved: boolean): Promise<void> {
    const settings = await api.messages.relay.settings();
    const { webSocket } = settings;
    const forWebSocket =
      webSocket && String(webSocket.port) === error?.context?.port && webSocket.port !== settings.port;
    const change = forWebSocket ? { webSocket: { ...webSocket, port: free } } : { port: free };
    await api.messages.relay.configure({ ...settings, ...(moved && change) });
  }
  const actions = (
    <>
      {free > 0 && (
        <Button small variant="primary" onClick={() => retry(true)}>
          Use port {free}
        </Button>
      )}
      {state?.type === 'down' && (
        <Button small onClick={() => retry(false)}>
          Try again
        </Button>
      )}
      <Button small onClick={configure}>
        Relay settings
      </Button>
    </>
  );
  return (
    <>
      <ErrorNotice
        banner
        error={error && { ...error, message: `There is no relay. ${error.message}` }}
        actions={actions}
      />
      <ErrorNotice
        banner
        error={
          recording && {
            ...recording,
            message: `Messages are relayed, but not recorded. ${recording.message}`,
          }
        }
      />
    </>
  );
}
