import type { DebuggerContext } from './context.ts';
import { Probes } from './probes.ts';
import { debuggerRouter } from './router.ts';

export async function startDebugger(context: DebuggerContext) {
  await context.store.traces.endAbandonedRuns();
  const probes = new Probes(context);
  return { probes, router: debuggerRouter(context, probes), close: () => probes.flush() };
}
