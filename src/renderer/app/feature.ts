import type { LucideIcon } from 'lucide-react';
import type { ComponentType } from 'react';
import type { Command } from './commands.ts';
import type { Selection } from './navigation.ts';

export interface Part<Props = object> {
  /** Lower comes first. */
  order: number;
  /** May be `React.lazy`. */
  component: ComponentType<Props>;
}

export interface Pane extends Part {
  id: string;
  title: string;
  icon: LucideIcon;
}

export interface View extends Pane {
  /** It needs the whole width, so details of what was picked in another view wait behind it. */
  wide?: boolean;
}

/** What `features/NAME/index.tsx` exports as `feature`: all that it adds to the frame. */
export interface Feature {
  /** Runs once, before the host is reached. Calls to the API wait for it. */
  start?(): void;
  /** Tabs of the main area. Once opened a view stays mounted, so it keeps its scroll and zoom. */
  views?: View[];
  sidebar?: Part[];
  /** Tabs of the bottom drawer. */
  drawer?: Pane[];
  /** Sections of the details pane. Each renders nothing for a selection that is not its own. */
  details?: Part<{ selection: Selection }>[];
  /** Controls at the right of the title bar, in reach from every view. */
  toolbar?: Part[];
  /** Strips across the window, above the status bar. */
  bars?: Part[];
  /** Items of the status bar: an order below 50 goes on the left. */
  status?: Part[];
  settings?: Pane[];
  /** Always mounted, for dialogs. */
  overlays?: Part[];
  /** In the palette, the native menu and the list of keys. */
  commands?: Command[];
  /** Things to jump to from the palette. The palette filters them by title and `keywords`. */
  search?(query: string): Command[] | Promise<Command[]>;
}
