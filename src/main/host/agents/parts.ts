import type { Grants } from '../../../workspace/secrets/grants.ts';
import type { Supervisor } from '../../supervisor/supervisor.ts';
import type { Core } from '../core.ts';
import type { Traffic } from '../traffic/traffic-service.ts';
import type { Groups } from './groups.ts';

/** What the agents' routes work with. */
export interface Parts extends Core {
  traffic: Traffic;
  supervisor: Supervisor;
  groups: Groups;
  grants: Grants;
}
