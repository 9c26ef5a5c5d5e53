import type { Medium } from '../../../model/engine/cantrip.ts';

/** How the window describes each way in which a model can use its tools. */
export const mediums: Record<Medium, { label: string; hint: string }> = {
  conversation: { label: 'Tool calls', hint: 'The model calls its tools in the usual way.' },
  code: { label: 'Code', hint: 'The model writes JavaScript in a sandbox, where its tools are functions.' },
  browser: { label: 'Browser', hint: 'As in code, with a real browser to drive.' },
};
