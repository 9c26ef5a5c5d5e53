import { implement } from '@orpc/server';
import { agentsContract } from '../../../api/agents.ts';
import type { Core } from '../core.ts';

export async function startAgents(_context: Core) {
  return { router: implement(agentsContract).router({}), async close() {} };
}
