import { join } from 'node:path';
import { packageRoot } from '../../base/node/paths.ts';
import { agentFolderPrefix } from '../../model/agents/agent.ts';

/** Named one by one, since a checkout's `agents/` also holds its user's own, which must never be shipped. */
export const exampleNames = [
  'Buyer',
  'Chat',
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
  'Turnstile',
  'Warden',
];

export const examplePath = (name: string): string => join(packageRoot, 'agents', agentFolderPrefix + name);
