import type { ClusterHost } from '../../../model/cluster.ts';
import type { DrawerPaneId, ViewId } from '../../app/ids.ts';
import { openDrawer } from '../../app/layout.ts';
import { showView, useNavigation } from '../../app/navigation.ts';
import { viewHost } from '../../ui/viewed-host.ts';
import { isViewed } from './store.ts';

interface Destination {
  view?: ViewId;
  agent?: string;
  drawer?: DrawerPaneId;
}

/** Switching hosts reloads the page, so the place to go to is kept under this key in the session's storage. */
const DESTINATION = 'cluster.destination';

/** Makes every view show `host`. */
export function openHost(host: ClusterHost, destination: Destination = {}): void {
  if (isViewed(host)) {
    goTo(destination);
    return;
  }
  sessionStorage.setItem(DESTINATION, JSON.stringify(destination));
  viewHost(host.access.type === 'self' ? undefined : host.name);
}

export function finishSwitch(): void {
  goTo(JSON.parse(sessionStorage.getItem(DESTINATION) ?? '{}'));
  sessionStorage.removeItem(DESTINATION);
}

function goTo({ view, agent, drawer }: Destination): void {
  if (agent) useNavigation.setState({ agent });
  if (view) showView(view);
  if (drawer) openDrawer(drawer);
}
