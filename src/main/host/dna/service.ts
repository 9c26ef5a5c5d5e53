import { implement } from '@orpc/server';
import { dnaContract } from '../../../api/dna.ts';
import type { Core } from '../core.ts';

export async function startDna(_context: Core) {
  return { router: implement(dnaContract).router({}), async close() {} };
}
