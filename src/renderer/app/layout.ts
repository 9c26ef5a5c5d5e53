import { useLayoutEffect } from 'react';
import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { DrawerPaneId, SettingsPageId } from './ids.ts';

export type Region = 'sidebar' | 'details' | 'drawer' | 'chat';

interface Layout extends Record<Region, boolean> {
  drawerPane?: DrawerPaneId;
}

/** Which regions of the frame are open. Details show only while something is selected. */
export const useLayout = create<Layout>()(
  persist((): Layout => ({ sidebar: true, details: true, drawer: false, chat: false }), {
    name: 'layout',
    version: 1,
  }),
);

/** The regions that are closed for a view's sake. This is not stored, so they come back as the user had them. */
const useSetAside = create<Partial<Record<Region, false>>>(() => ({}));

/** Which regions are on show. */
export function useOpenRegions(): Record<Region, boolean> {
  return { ...useLayout(), ...useSetAside() };
}

/** Whether the details lie over the chat, which then is open but out of sight. The frame sets this. */
export const useChatCovered = create<boolean>(() => false);

export function isChatInSight(): boolean {
  return (useSetAside.getState().chat ?? useLayout.getState().chat) && !useChatCovered.getState();
}

const closedFor = {
  frame: { sidebar: false, drawer: false, chat: false },
  height: { drawer: false },
} as const;

/** Gives a view the whole frame, or its whole height, by closing what is in the way. The user can still open each region. */
export function useWhole(needed: keyof typeof closedFor | false): void {
  useLayoutEffect(() => {
    if (!needed) return;
    useSetAside.setState(closedFor[needed], true);
    return () => useSetAside.setState({}, true);
  }, [needed]);
}

export function setRegion(region: Region, open?: boolean): void {
  const { [region]: isOpen = useLayout.getState()[region], ...others } = useSetAside.getState();
  useLayout.setState({ [region]: open ?? !isOpen });
  useSetAside.setState(others, true);
}

export function openDrawer(drawerPane: DrawerPaneId): void {
  useLayout.setState({ drawerPane });
  setRegion('drawer', true);
}

interface FrameDialog {
  open?: 'palette' | 'keys' | 'settings';
  settingsPage?: SettingsPageId;
}

/** The frame's own dialogs, one at a time. */
export const useFrameDialog = create<FrameDialog>(() => ({}));

export function openFrameDialog(open: FrameDialog['open']): void {
  useFrameDialog.setState({ open });
}

export function showSettings(settingsPage?: SettingsPageId): void {
  useFrameDialog.setState({ open: 'settings', settingsPage });
}
