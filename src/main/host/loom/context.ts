import type { Activity } from '../../../deployment/loom/activity.ts';
import type { Journal } from '../../../deployment/loom/journal.ts';
import type { Providers } from '../../../workspace/providers.ts';
import type { Agents } from '../../supervisor/seams.ts';
import type { Core } from '../core.ts';

/** What the parts of the loom service share. */
export interface LoomContext extends Core {
  agents: Agents;
  activity: Activity;
  journal: Journal;
  providers: Providers;
}
