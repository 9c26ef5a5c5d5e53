import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { DrawerPaneId, SettingsPageId } from './ids.ts';

export type Region = 'sidebar' | 'details' | 'drawer';

interface Layout extends Record<Region, boolean> {
  drawerPane?: DrawerPaneId;
}

/** Which regions of the frame are open. Details show only while something is selected. */
export const useLayout = create<Layout>()(
  persist((): Layout => ({ sidebar: true, details: true, drawer: false }), { name: 'layout', version: 1 }),
);

export function setRegion(region: Region, open = !useLayout.getState()[region]): void {
  useLayout.setState({ [region]: open });
}

export function openDrawer(drawerPane: DrawerPaneId): void {
  useLayout.setState({ drawer: true, drawerPane });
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
