import type { Supervisor } from '../../supervisor/supervisor.ts';
import type { Core } from '../core.ts';
import type { Traffic } from '../traffic/seams.ts';
import type { Grants } from './grants.ts';
import type { Groups } from './groups.ts';

/** What the agents' routes work with. */
export interface Parts extends Core {
  traffic: Traffic;
  supervisor: Supervisor;
  groups: Groups;
  grants: Grants;
}
