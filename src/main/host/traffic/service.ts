import { implement } from '@orpc/server';
import { messagesContract } from '../../../api/messages.ts';
import type { Core } from '../core.ts';

export async function startTraffic(_context: Core) {
  return { router: implement(messagesContract).router({}), async close() {} };
}
