import { Tooltip } from 'radix-ui';
import { useLayoutEffect } from 'react';
import { Boundary } from '../../ui/feedback/boundary.tsx';
import { Toasts } from '../../ui/feedback/toasts.tsx';
import { Split } from '../../ui/split.tsx';
import { useMediaQuery } from '../../ui/use-media-query.ts';
import { useConnection } from '../api.ts';
import type { Contribution } from '../feature.ts';
import { contributionsTo } from '../features.ts';
import { setRegion, useChatCovered, useFrameDialog, useOpenRegions } from '../layout.ts';
import { useNavigation } from '../navigation.ts';
import { Details } from './details.tsx';
import { Drawer } from './drawer.tsx';
import { HostBanner, HostFailure } from './host-state.tsx';
import { KeysDialog } from './keys-dialog.tsx';
import { Palette } from './palette.tsx';
import { SettingsDialog } from './settings-dialog.tsx';
import { TitleBar } from './title-bar.tsx';
import { Views } from './views.tsx';

const status = contributionsTo('status');
const isWide = (view: string) => contributionsTo('views').some(({ id, wide }) => wide && id === view);

export function App() {
  const state = useConnection((connection) => connection.state);
  const replaying = useNavigation(({ replayTime }) => replayTime !== undefined);
  return (
    <Tooltip.Provider delayDuration={400}>
      {state.type === 'failed' ? (
        <HostFailure error={state.error} />
      ) : (
        <div className="frame" data-replaying={replaying}>
          <TitleBar>
            <Contributions items={contributionsTo('toolbar')} />
          </TitleBar>
          <HostBanner />
          <Regions />
          <Contributions items={contributionsTo('bars')} />
          <footer className="status-bar">
            <Contributions items={status.filter(({ order }) => order < 50)} />
            <span className="grow" />
            <Contributions items={status.filter(({ order }) => order >= 50)} />
          </footer>
          <Contributions items={contributionsTo('overlays')} />
          <FrameDialogs />
        </div>
      )}
      <Toasts />
    </Tooltip.Provider>
  );
}

function Regions() {
  const open = useOpenRegions();
  const hasSelection = useNavigation(
    ({ view, selection, selectedIn }) => selection !== undefined && (selectedIn === view || !isWide(view)),
  );
  // Where the details would leave the view too little room, they lie over its right edge, or over the chat.
  const narrow = useMediaQuery(`(width < ${open.chat ? 1640 : 1100}px)`);
  const details = open.details && hasSelection;
  const coversChat = open.chat && details && narrow;
  useLayoutEffect(() => useChatCovered.setState(coversChat, true), [coversChat]);
  const sidebar = (
    <aside className="sidebar" aria-label="Sidebar">
      <Contributions items={contributionsTo('sidebar')} />
    </aside>
  );
  return (
    <div className="regions">
      <Split
        id="sidebar"
        side="left"
        size={260}
        pane={sidebar}
        open={open.sidebar}
        onOpenChange={(on) => setRegion('sidebar', on)}
      >
        <Split
          id="chat"
          side="right"
          size={360}
          pane={<Contributions items={contributionsTo('chat')} />}
          open={open.chat}
          onOpenChange={(on) => setRegion('chat', on)}
        >
          <Split
            id="details"
            side="right"
            size={340}
            pane={<Details />}
            open={details && !narrow}
            onOpenChange={(on) => setRegion('details', on)}
          >
            <Split
              id="drawer"
              side="bottom"
              size={220}
              pane={<Drawer />}
              open={open.drawer}
              onOpenChange={(on) => setRegion('drawer', on)}
            >
              <Views />
            </Split>
          </Split>
        </Split>
      </Split>
      {details && narrow && (
        <div className="details-overlay">
          <Details />
        </div>
      )}
    </div>
  );
}

function Contributions({ items }: { items: Contribution[] }) {
  return items.map(({ component: Component }, at) => (
    <Boundary key={at}>
      <Component />
    </Boundary>
  ));
}

function FrameDialogs() {
  const open = useFrameDialog((dialog) => dialog.open);
  if (open === 'palette') return <Palette />;
  if (open === 'keys') return <KeysDialog />;
  return open === 'settings' && <SettingsDialog />;
}
