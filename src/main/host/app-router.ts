import { implement } from '@orpc/server';
import { appContract } from '../../api/app.ts';
import { version } from '../../base/node/version.ts';
import type { Core } from './core.ts';

export function appRouter({ workspace, limits }: Core) {
  const api = implement(appContract);
  return api.router({
    info: api.info.handler(() => ({ version, workspace: workspace.root, platform: process.platform })),
    limits: api.limits.handler(() => limits.get()),
    setLimits: api.setLimits.handler(({ input }) => limits.set(input)),
  });
}
