import { fork, identityOf, sharedPath } from '../../engine/entity/restore.ts';
import type { LoomStore } from '../../model/loom/entries.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type CastOptions, specOf } from './options.ts';
import { exitCodes, showRun } from './show-run.ts';
import { withStage } from './stage.ts';

/** `cast` and `chat` print an entity's id, which stands for its last turn. Any other id is a turn's own. */
export async function turnOf(store: Pick<LoomStore, 'list'>, id: string): Promise<string> {
  return (await store.list({ entityId: id })).findLast(({ kind }) => kind === 'utterance')?.id ?? id;
}

/** Forks in this process, and prints as `cast` does. False when the thread needs its agent's own gates. */
export function forkInTerminal(
  id: string,
  intent: string | undefined,
  options: CastOptions,
  workspace: Workspace,
) {
  return withStage(workspace, options, async (stage) => {
    const { store } = stage.host;
    const path = await sharedPath(store, await turnOf(store, id), intent !== undefined);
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
