import { join } from 'node:path';
import { agentFolderPrefix } from '../model/agents.ts';
import { packageRoot } from './paths.ts';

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
