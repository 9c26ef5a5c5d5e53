import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { splitWords } from '../../base/words.ts';
import type { Deployment } from '../../deployment/deployment.ts';
import type { EngineLink } from '../../deployment/loom/engine-link.ts';
import { type Blueprint, blueprintOf, type EngineHost } from '../../engine/config/blueprint.ts';
import { configOf } from '../../engine/config/spec.ts';
import { configError } from '../../engine/errors.ts';
import type { Gate } from '../../engine/gates/gate.ts';
import { type McpGates, mcpGates } from '../../engine/gates/mcp.ts';
import { countCallsOver } from '../../engine/host/budget.ts';
import { hostOver } from '../../engine/host/host.ts';
import { serveRequests } from '../../engine/host/requests.ts';
import type { Llm } from '../../engine/providers/llm.ts';
import { providerLlm } from '../../engine/providers/provider.ts';
import { standInLlm } from '../../engine/providers/stand-in.ts';
import { guardSecret } from '../../engine/secrets.ts';
import { openLink } from '../../link/host-link.ts';
import { askOnTerminal } from '../../link/terminal-approval.ts';
import type { ApprovalQuestion } from '../../model/approvals.ts';
import type { CantripSpec } from '../../model/engine/cantrip.ts';
import type { ModelChoice } from '../../model/llm/providers.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { startCommandDeployment } from '../deployment.ts';
import { progress } from '../output.ts';
import { type CastOptions, specFromFlags } from './options.ts';
import { providerPicker } from './pick-provider.ts';

/** The engine in a command's own process, set up as its flags say, with the workspace's loom and models. */
export interface EngineSession {
  deployment: Deployment;
  host: EngineHost;
  /** The deployment's end of this engine's link. */
  link: EngineLink;
  llmOf(spec: CantripSpec): Promise<Llm>;
  blueprint(spec: CantripSpec, more?: Gate[]): Blueprint;
}

/** The engine's hints name options in code, so these replace them with hints that name flags. */
const flagHints: Record<string, string> = {
  root_required: 'Name it with --root.',
  write_scope_required: 'List the paths that it may change with --write.',
  allow_list_required: 'List the hosts that it may reach with --allow.',
};

/** Gives `work` what every command of the engine needs, and releases it afterwards. */
export async function withSession<T>(
  workspace: Workspace,
  options: CastOptions,
  work: (session: EngineSession) => Promise<T>,
): Promise<T> {
  const { deployment, shared, close } = await startCommandDeployment(workspace, {
    approve: (request, agent) => options.yes || approve(request, new AbortController().signal, agent),
  });
  const linked = Promise.withResolvers<EngineLink>();
  const invitation = deployment.invite((peer) =>
    linked.resolve(deployment.serveEngine(peer, { name: '', agent: '' }, process.env)),
  );
  const channel = openLink(invitation.env);
  countCallsOver(channel);
  const servers: McpGates[] = [];
  const fromFlags = providerPicker(options, deployment.config.providers);
  // A thread that the gateway recorded goes on with the provider that its agent used.
  const pick = async (choice: ModelChoice) => (await linked.promise).provider ?? fromFlags(choice);
  const host: EngineHost = {
    ...hostOver(channel),
    agent: undefined,
    provider: pick,
    approve,
  };

  /** With no terminal to ask in, the question goes to the app. With no app either, `askOnTerminal` says so. */
  async function approve(request: ApprovalQuestion, signal: AbortSignal, agent = ''): Promise<boolean> {
    const onAsked = () => progress(`Waiting for you to approve ${request.call.gate} in the app.`);
    const inApp = process.stdin.isTTY ? undefined : await shared.ask(request, agent, onAsked);
    return inApp ?? askOnTerminal(request, signal);
  }

  async function llmOf({ model = {} }: CantripSpec): Promise<Llm> {
    if (options.scripted) return standInLlm();
    const provider = await pick(model);
    if (provider) return providerLlm(provider);
    const hint =
      'Pass --base-url and --model, set OPENAI_MODEL, or run `conclave providers add`. To try it without, pass --scripted.';
    throw configError('no_model', 'No model is set.', hint);
  }

  function blueprint(spec: CantripSpec, more: Gate[] = []): Blueprint {
    try {
      const config = configOf(spec);
      const gates = [...config.circle.gates, ...servers.flatMap((server) => server.gates), ...more];
      return blueprintOf(
        { ...config, llm: () => llmOf(spec), circle: { ...config.circle, gates } },
        host,
        spec,
      );
    } catch (error) {
      const hint = flagHints[errorInfo(error).code];
      throw hint ? ConclaveError.from({ ...errorInfo(error), hint }) : error;
    }
  }

  try {
    for (const secret of deployment.config.secrets.values()) guardSecret(secret);
    for (const server of options.mcp ?? []) {
      const [command = '', ...args] = splitWords(server);
      const place = /^https?:/.test(server) ? { url: server } : { command, args };
      servers.push(await mcpGates({ ...place, approval: !options.yes }));
    }
    serveRequests(channel, {
      ...host,
      blueprintOf: (earlier) => blueprint(specFromFlags(options, earlier, workspace.root)),
    });
    return await work({ deployment, host, link: await linked.promise, llmOf, blueprint });
  } finally {
    await Promise.all([close(), ...servers.map((server) => server.close())]);
  }
}
