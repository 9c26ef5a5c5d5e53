import type { Json } from '../../base/json.ts';
import type { Entry, IdentityEntry } from '../../model/loom/entries.ts';
import type { NewEntry } from '../loom/thread-writer.ts';
import type { MediumSession } from '../mediums/medium.ts';
import type { RunScope } from '../run/scope.ts';

/** How an entity starts: resumed, forked or as a child. With no option set, it starts a new thread. */
export interface EntityOptions {
  id?: string;
  /** The thread that it resumes or forks. */
  path?: readonly Entry[];
  origin?: IdentityEntry['origin'];
  /** What follows its identity in the loom, ahead of its first intent. */
  amendment?: NewEntry;
  medium?: MediumSession;
  parent?: RunScope;
  depth?: number;
  context?: Json;
  /** Closes when its first run ends. */
  once?: boolean;
}
