import type { ErrorInfo } from '../base/errors.ts';

/** Monaco and xterm write inline styles. Nothing may come from, or go to, another origin. */
export const CONTENT_POLICY = [
  "default-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data: blob:",
  "object-src 'none'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

export type HostState =
  | { type: 'starting' }
  | { type: 'ready' }
  | { type: 'restarting'; reason: string }
  | { type: 'failed'; error: ErrorInfo };

export interface MenuCommand {
  id: string;
  title: string;
  group: string;
  /** In the page's spelling, such as `Mod+Shift+K`. */
  shortcut?: string;
}

export type Theme = 'system' | 'light' | 'dark';

/** What the desktop window has and a browser tab lacks. The preload script puts it at `window.conclave`. */
export interface Shell {
  /** Follows the host. With each `ready`, a `conclave:port` window message brings a fresh port to its API. */
  connect(onState: (state: HostState) => void): void;
  restartHost(): void;
  setMenu(commands: MenuCommand[]): void;
  onCommand(run: (id: string) => void): void;
  setTheme(theme: Theme): void;
  /** Shows a desktop notification, unless the user is in the window. A click on it brings the window forward. */
  notify(notification: { title: string; body: string }): void;
  pickFolder(title: string): Promise<string | undefined>;
  /** Where a file or a folder that was dropped on the page is. */
  pathOf(dropped: object): string;
  /** Asks for a folder, and opens it in place of this workspace. */
  openWorkspace(): void;
}
