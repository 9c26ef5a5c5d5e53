import type { Agents } from '../../supervisor/seams.ts';
import type { Core } from '../core.ts';
import type { Activity } from './activity.ts';
import type { Journal } from './journal.ts';
import type { Providers } from './providers.ts';

/** What the parts of the loom service share. */
export interface LoomContext extends Core {
  agents: Agents;
  activity: Activity;
  journal: Journal;
  providers: Providers;
}
