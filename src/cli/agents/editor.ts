import type { Command } from 'commander';
import type { AgentEditor } from '../../workspace/agents/editor.ts';
import { commandTarget, withHost } from '../command.ts';

/** Runs `work` through the running host, which knows which agents are running, or else on the workspace's files. */
export async function withEditor<T>(command: Command, work: (agents: AgentEditor) => Promise<T>): Promise<T> {
  const { workspace, on } = commandTarget(command);
  if (on !== undefined) return withHost(command, ({ agents }) => work(agents));
  const host = await (await import('../connect.ts')).findHost(workspace);
  if (host) return work(host.api.agents).finally(host.close);
  const { openEditorWithoutHost } = await import('../../workspace/agents/editor.ts');
  return work(openEditorWithoutHost(workspace));
}
