import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { splitWords } from '../../base/words.ts';
import { blueprintOf } from '../../engine/config/blueprint.ts';
import { configOf } from '../../engine/config/spec.ts';
import { configError } from '../../engine/errors.ts';
import type { Gate } from '../../engine/gates/gate.ts';
import { type McpGates, mcpGates } from '../../engine/gates/mcp.ts';
import { providerLlm } from '../../engine/providers/provider.ts';
import { standInLlm } from '../../engine/providers/stand-in.ts';
import { guardSecret } from '../../engine/secrets.ts';
import type { CantripSpec } from '../../model/engine/cantrip.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { CastOptions } from './options.ts';
import { openTerminalHost } from './terminal-host.ts';

export type Stage = Awaited<ReturnType<typeof openStage>>;

/** The engine's own hints speak of options in code. */
const flagHints: Record<string, string> = {
  root_required: 'Name it with --root.',
  write_scope_required: 'List the paths that it may change with --write.',
  allow_list_required: 'List the hosts that it may reach with --allow.',
};

/** Gives `work` what every command of the engine needs, and releases it afterwards. */
export async function withStage<T>(
  workspace: Workspace,
  options: CastOptions,
  work: (stage: Stage) => Promise<T>,
) {
  const stage = await openStage(workspace, options);
  try {
    await stage.connectServers();
    return await work(stage);
  } finally {
    await stage.close();
  }
}

async function openStage(workspace: Workspace, options: CastOptions) {
  const host = await openTerminalHost(workspace, options);
  const servers: McpGates[] = [];
  for (const secret of host.secrets.values()) guardSecret(secret);

  async function llmOf({ model = {} }: CantripSpec) {
    if (options.scripted) return standInLlm();
    const provider = await host.provider(model);
    if (provider) return providerLlm(provider);
    const hint =
      'Pass --base-url and --model, set OPENAI_MODEL, or add one in Settings. To try it without, pass --scripted.';
    throw configError('no_model', 'No model is set.', hint);
  }

  return {
    host,
    llmOf,
    async connectServers() {
      for (const server of options.mcp ?? []) {
        const [command = '', ...args] = splitWords(server);
        const place = /^https?:/.test(server) ? { url: server } : { command, args };
        servers.push(await mcpGates({ ...place, approval: !options.yes }));
      }
    },
    blueprint(spec: CantripSpec, more: Gate[] = []) {
      try {
        const config = configOf(spec);
        const gates = [...config.circle.gates, ...servers.flatMap((server) => server.gates), ...more];
        const circle = { ...config.circle, gates };
        return blueprintOf({ ...config, llm: () => llmOf(spec), circle }, host, spec);
      } catch (error) {
        const hint = flagHints[errorInfo(error).code];
        throw hint ? ConclaveError.from({ ...errorInfo(error), hint }) : error;
      }
    },
    async close() {
      await Promise.all([host.close(), ...servers.map((server) => server.close())]);
    },
  };
}
