import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { ConclaveError, describeError } from '../base/errors.ts';
import { parseExact } from '../base/exact-json.ts';
import { isRecord } from '../base/json.ts';
import { strandOf } from '../client/define/agent.ts';
import { checkAskOptions } from '../client/define/options.ts';
import type { Ask } from '../client/define/types.ts';
import { genesOf } from '../client/strand.ts';
import { PrivateRelay } from '../deployment/scratch/private-relay.ts';
import { ScratchDeployment } from '../deployment/scratch/scratch-deployment.ts';
import type { Variables } from '../launch/environment.ts';
import { agentEnv } from '../model/agents/reports.ts';
import { envelopeOf } from '../model/asking/wire.ts';
import { readPayload } from '../model/messages/payload.ts';
import { decodeContent, decodeLine, isMessage, type Message } from '../protocol/decode.ts';
import { encodeEnvelope, stringifyPayload } from '../protocol/encode.ts';
import { isLoopback } from '../relay/address.ts';
import { agentName } from '../workspace/agents/folders.ts';
import { openConfig } from '../workspace/config.ts';
import { type Workspace, workspaceAround } from '../workspace/workspace.ts';
import {
  type InProcessOptions,
  launchHere,
  launchProcess,
  type ProcessOptions,
  type StartingAgent,
  type TestAgent,
  type TestProcess,
} from './test-agent.ts';
import { Watched } from './watched.ts';

/** A private relay, with the test as one of its peers. */
export interface TestRelay extends AsyncDisposable {
  readonly host: string;
  readonly port: number;
  /** All that the other peers have sent, in order. */
  readonly messages: readonly Message[];

  /**
   * Runs an agent's folder in a process of its own, and resolves once it has connected. As in the app, it gets its
   * `agent.json`, `.env` and packages, and its workspace's secrets and model. `CONCLAVE_WORKSPACE` names another.
   */
  start(folder: string, options?: ProcessOptions): Promise<TestProcess>;
  /** Runs an agent in this process, in place of its `run()`. Resolves once it has connected. */
  start(agent: { readonly name: string }, options?: InProcessOptions): Promise<TestAgent>;
  /** Copies an agent's folder, without `state/`, to a place that is removed on `close`. */
  copy(folder: string): string;

  /** Sends a payload to every agent. `from` is the `remote_addr` that they see. */
  send(payload: unknown, options?: { from?: string }): void;
  /**
   * Waits for the first payload that no earlier call has taken. With `like`, the first that has those fields,
   * or that the function accepts.
   */
  next<Content = unknown>(
    like?: Record<string, unknown> | ((message: Message) => boolean),
    options?: { timeout?: number },
  ): Promise<Content>;
  /** Asks an agent, as `agent.ask` does. */
  readonly ask: Ask;
  /** Stops the agents, and then the relay. */
  close(): Promise<void>;
}

/**
 * Starts a real relay on a free port.
 *
 * @example
 * await using relay = await startTestRelay();
 * await relay.start('agents/agent_Door');
 * relay.send({ op: 'coin', value: 2 });
 * expect(await relay.next()).toMatchObject({ now: 'open' });
 */
export async function startTestRelay(): Promise<TestRelay> {
  const relay = await PrivateRelay.start({});
  const { host, port } = relay.endpoint();
  const watched = new Watched();
  const peers = new Set<string>();
  const messages: Message[] = [];
  const untaken: Message[] = [];
  const agents: TestAgent[] = [];
  /** The folder that each copy was made from. */
  const originals = new Map<string, string>();
  const deployments = new Map<string, Promise<ScratchDeployment>>();
  const starts = new Map<string, number>();
  let failure: unknown;
  /** A handler's error does not end its agent, but is the likely reason that no answer comes. */
  let lastHandlerError = '';

  relay.asking.onAnswerers(() => watched.changed());
  relay.hub.events.add((event) => {
    if (event.type === 'joined') peers.add(event.address);
    for (const line of event.type === 'relayed' ? event.envelopes.toString().split('\n') : []) {
      const message = readMessage(line);
      if (!message || !peers.has(message.remote_addr)) continue;
      messages.push(message);
      untaken.push(message);
    }
    watched.changed();
  });

  async function admit<Started extends TestAgent>({
    agent,
    connected,
  }: StartingAgent<Started>): Promise<Started> {
    agents.push(agent);
    const early = agent.ended.then(() => {
      throw new ConclaveError('agent_ended', 'The agent ended before it connected.', {
        hint: 'Does it call run()?',
      });
    });
    await Promise.race([connected, early]);
    agent.ended.catch((error) => {
      failure = error;
      watched.changed();
    });
    // An agent learns that it is connected a moment before the relay does.
    await watched.until(
      () => peers.has(agent.address) || undefined,
      () => 'The agent connected to some other relay.',
    );
    return agent;
  }

  async function start(
    source: string | { readonly name: string },
    options: ProcessOptions & InProcessOptions = {},
  ) {
    if (typeof source === 'string') return admit(await launchFolder(resolve(source), options));
    const held = { [agentEnv.host]: host, [agentEnv.port]: String(port) };
    const agent = await admit(launchHere(source, options, held));
    if (genesOf(strandOf(source), 'answer').length === 0) return agent;
    await watched.until(
      () => relay.asking.answerers().find(({ address }) => address === agent.address),
      () => 'The agent connected, but takes no asks.',
    );
    return agent;
  }

  async function launchFolder(
    folder: string,
    { args, env }: ProcessOptions,
  ): Promise<StartingAgent<TestProcess>> {
    const original = originals.get(folder) ?? folder;
    const scratch = await deploymentOf(workspaceAround(original, env?.[agentEnv.workspace]));
    const agent = agentName(basename(folder));
    const count = (starts.get(agent) ?? 0) + 1;
    starts.set(agent, count);
    const name = count === 1 ? agent : `${agent}#${count}`;
    const secrets = scratch.deployment.grantedTo(original);
    return launchProcess(scratch, { name, folder, args, env, secrets, trusted: true }, (error) => {
      lastHandlerError = `\nThe last error in a handler was in ${name}: ${describeError(error)}`;
    });
  }

  function deploymentOf(workspace: Workspace): Promise<ScratchDeployment> {
    const options = {
      relay,
      inherited: () => ({ ...process.env }) as Variables,
      shellWins: true,
      mayTravelTo: isLoopback,
    };
    const starting =
      deployments.get(workspace.root) ??
      ScratchDeployment.start({ ...options, config: openConfig(workspace) });
    deployments.set(workspace.root, starting);
    return starting;
  }

  async function close(): Promise<void> {
    await Promise.all(agents.map((agent) => agent.stop()));
    await Promise.allSettled([...deployments.values()].map(async (scratch) => (await scratch).close()));
    await relay.close();
    for (const copy of originals.keys()) rmSync(dirname(copy), { recursive: true, force: true });
  }

  return {
    host,
    port,
    messages,
    start: start as TestRelay['start'],
    copy(folder) {
      const parent = mkdtempSync(join(tmpdir(), 'conclave-test-'));
      const [from, to] = [resolve(folder), join(parent, basename(resolve(folder)))];
      originals.set(to, originals.get(from) ?? from);
      cpSync(from, to, { recursive: true, filter: (path) => path !== join(from, 'state') });
      return to;
    },
    send: (payload, { from } = {}) => relay.hub.inject(encodeEnvelope(payload), from),
    async next<Content>(like?: Parameters<TestRelay['next']>[0], { timeout }: { timeout?: number } = {}) {
      const wanted =
        typeof like === 'function' ? like : ({ content }: Message) => !like || resembles(content, like);
      const take = () => {
        const at = untaken.findIndex(wanted);
        if (at === -1 && failure) throw failure;
        return at === -1 ? undefined : untaken.splice(at, 1)[0];
      };
      const describe = () =>
        `No ${isRecord(like) ? `message like ${stringifyPayload(like)}` : 'such message'} came. ` +
        `The last that were not taken: ${stringifyPayload(untaken.slice(-5).map(({ content }) => content))}` +
        lastHandlerError;
      return (await watched.until(take, describe, timeout)).content as Content;
    },
    async ask(agent, payload, options = {}) {
      checkAskOptions(options);
      const exact = readPayload(encodeEnvelope(payload), parseExact);
      const answer = await relay.asking.ask(agent, exact, options).answer;
      return decodeContent(envelopeOf(answer.payload)) as never;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function readMessage(line: string): Message | undefined {
  try {
    const decoded = decodeLine(line);
    return isMessage(decoded) ? decoded : undefined;
  } catch {
    return undefined;
  }
}

function resembles(value: unknown, like: unknown): boolean {
  if (typeof like !== 'object' || like === null) return Object.is(value, like);
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(like).every(([key, part]) =>
    resembles((value as Record<string, unknown>)[key], part),
  );
}
