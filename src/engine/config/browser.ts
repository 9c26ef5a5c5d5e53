import type { NetworkOptions } from '../gates/allow-list.ts';

export interface BrowserOptions extends NetworkOptions {
  /** By default `CONCLAVE_CHROMIUM`, or the Chromium, Chrome or Edge that is installed. */
  executablePath?: string;
  /** For each action; 15 s by default. */
  timeoutMs?: number;
}

/** The browser's gates are listed here, so that a circle can be checked without loading the browser. */
export const browserGates = [
  'goto',
  'click',
  'fill',
  'press',
  'page_text',
  'page_outline',
  'evaluate',
  'screenshot',
] as const;
