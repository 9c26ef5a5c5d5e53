import { join } from 'node:path';
import { packageRoot } from '../../base/node/paths.ts';
import { agentFolderPrefix } from '../../model/agents/agent.ts';

/** The examples are listed by name, since a checkout's `agents/` may also hold private agents that must not ship. */
export const exampleNames = [
  'Billing',
  'Buyer',
  'Chat',
  'Desk',
  'Door',
  'Echo',
  'Familiar',
  'Greeter',
  'Handshake',
  'Oracle',
  'OrderDesk',
  'Reporter',
  'Seller',
  'Ticker',
  'Triage',
  'Turnstile',
  'Warden',
];

export const examplePath = (name: string): string => join(packageRoot, 'agents', agentFolderPrefix + name);
