import { fork, identityOf, sharedPath } from '../../engine/revive.ts';
import type { Workspace } from '../../system/workspace.ts';
import { type CastOptions, specOf } from './options.ts';
import { exitCodes, showRun } from './show-run.ts';
import { withStage } from './stage.ts';

/** Forks in this process, and prints as `cast` does. False when the thread needs its agent's own gates. */
export function forkInTerminal(
  turnId: string,
  intent: string | undefined,
  options: CastOptions,
  workspace: Workspace,
) {
  return withStage(workspace, options, async (stage) => {
    const path = await sharedPath(stage.host.store, turnId, intent !== undefined);
    const earlier = identityOf(path).spec;
    if (!earlier) return false;
    const spec = specOf(options, earlier);
    await stage.llmOf(spec);
    const entity = await fork(stage.blueprint(spec), path, { system: options.system });
    try {
      const { status } = await showRun(
        intent === undefined ? entity.proceed() : entity.send(intent),
        options,
      );
      process.exitCode = exitCodes[status];
      return true;
    } finally {
      await entity.close();
    }
  });
}
