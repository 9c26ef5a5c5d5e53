import { implement } from '@orpc/server';
import { debuggerContract } from '../../../api/debugger.ts';
import type { Core } from '../core.ts';

export async function startDebugger(_context: Core) {
  return { router: implement(debuggerContract).router({}), async close() {} };
}
