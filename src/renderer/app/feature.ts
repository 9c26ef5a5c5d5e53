import type { LucideIcon } from 'lucide-react';
import type { ComponentType } from 'react';
import type { PaletteEntry, WindowCommand } from './commands.ts';
import type { DrawerPaneId, SettingsPageId, ViewId } from './ids.ts';
import type { Selection } from './navigation.ts';
import type { Services } from './services.ts';

export interface Contribution<Props = object> {
  /** Contributions to one slot are shown in rising order. */
  order: number;
  /** May be `React.lazy`. */
  component: ComponentType<Props>;
}

export interface Pane<Id extends string> extends Contribution {
  id: Id;
  title: string;
  icon: LucideIcon;
}

export interface View extends Pane<ViewId> {
  /** The view needs the whole width, so the details pane stays closed for a selection made in another view. */
  wide?: boolean;
  /** The view is reached from others, so it has a tab only while it is in front. */
  transient?: boolean;
}

/** What `features/NAME/index.tsx` exports as `feature`: all that it adds to the frame. */
export interface Feature {
  /** Runs once, before the host is reached. Calls to the API wait for it. */
  start?(): void;
  /** Tabs of the main area. Once opened a view stays mounted, so it keeps its scroll and zoom. */
  views?: View[];
  sidebar?: Contribution[];
  /** The pane at the right edge, which stays beside every view. */
  chat?: Contribution[];
  /** Tabs of the bottom drawer. */
  drawer?: Pane<DrawerPaneId>[];
  /** Sections of the details pane. Each renders nothing for a selection that is not its own. */
  details?: Contribution<{ selection: Selection }>[];
  /** Controls at the right of the title bar, in reach from every view. */
  toolbar?: Contribution[];
  /** Strips across the window, above the status bar. */
  bars?: Contribution[];
  /** Items of the status bar: an order below 50 goes on the left. */
  status?: Contribution[];
  settings?: Pane<SettingsPageId>[];
  /** Always mounted, for dialogs. */
  overlays?: Contribution[];
  /** In the palette, the native menu and the list of keys. */
  commands?: WindowCommand[];
  /** What other features may ask this one to do. */
  services?: Partial<Services>;
  /** Things to jump to from the palette. The palette filters them by title and `keywords`. */
  search?(query: string): PaletteEntry[] | Promise<PaletteEntry[]>;
}
