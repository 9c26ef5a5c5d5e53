import { implement } from '@orpc/server';
import { loomContract } from '../../../api/loom.ts';
import type { Core } from '../core.ts';

export async function startLoom(_context: Core) {
  return { router: implement(loomContract).router({}), async close() {} };
}
