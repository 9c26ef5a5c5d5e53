import { dirname, resolve } from 'node:path';
import { ConclaveError, errorInfo, type SourcePlace } from '../../base/errors.ts';
import { type GeneKind, type GeneShape, geneIds } from '../../model/agents/shape.ts';
import type { RunOptions } from '../config.ts';
import { ClientConfig } from '../config.ts';
import { checkAddress } from '../connection/addresses.ts';
import { LogWriter, makeLogger } from '../log.ts';
import { checkSender, triggerCheck } from '../runtime/gene-checks.ts';
import { runs } from '../runtime/runs.ts';
import { runStrands } from '../runtime/runtime.ts';
import type { Strand } from '../strand.ts';
import { type LocalCode, LocalRealm } from './local-realm.ts';
import { checkRunOptions } from './options.ts';
import { callerPlace } from './places.ts';
import { type GivenOptions, readArguments, readFlow, readPriority, readRoute } from './registration.ts';
import { runInterception } from './run-interceptor.ts';
import type { Agent, AgentOptions, EventsOf, FlowOptions } from './types.ts';

const strands = new WeakMap<object, Strand>();

/** The genes that an agent has registered so far, as a strand. */
export function strandOf(agent: Pick<Agent, 'name'>): Strand {
  const strand = strands.get(agent);
  if (strand) return { ...strand, genes: [...strand.genes] };
  throw new ConclaveError('not_an_agent', 'This is not an agent.', {
    hint: 'Pass what createAgent returned.',
  });
}

const closed = new WeakSet<object>();

/** Keeps an agent that a merger has taken as a template from running by itself. */
export function closeAgent({ realms }: Strand): void {
  for (const realm of realms) closed.add(realm);
}

/**
 * Defines an agent. Register its handlers, then call `run`.
 *
 * @example
 * const agent = createAgent({ name: 'Bell', flow: { triggers: ['rung'] } });
 * agent.receive('--> ringing', ({ content }) => (content === 'ring' ? move('rung') : null));
 * agent.send('--> ringing', { onTriggers: ['rung'] }, () => 'dong');
 * await agent.run();
 */
export function createAgent<const Flow extends FlowOptions | boolean = false>(
  options: AgentOptions<Flow>,
): Agent<EventsOf<Flow>> {
  return atCaller((place) => define(options, place ? dirname(place.file) : process.cwd())) as Agent<
    EventsOf<Flow>
  >;
}

function define(options: AgentOptions, folder: string): Agent {
  const name = options?.name;
  if (!name) {
    throw new ConclaveError('bad_option', 'An agent needs a name.', {
      hint: "Write createAgent({ name: 'Mine' }).",
    });
  }
  const flow = readFlow(options, folder);
  const checkTrigger = triggerCheck(flow.triggers);
  const dataSchemas = (typeof options.flow === 'object' && options.flow.data) || {};
  for (const trigger of Object.keys(dataSchemas)) checkTrigger(trigger);

  // Until the agent runs there is no config, so what it logs goes to the console.
  const early = new LogWriter(ClientConfig.parse({}).logger).named(name);
  const log = makeLogger((level, message, fields) => (realm.control?.log ?? early)[level](message, fields));
  const realm: LocalRealm = new LocalRealm({ log, checkTrigger, dataSchemas });
  const strand: Strand = { name, language: 'typescript', ...flow, genes: [], realms: [realm] };
  const nextId = geneIds();
  let started = false;

  function register(kind: GeneKind, args: unknown[], fields: (options: GivenOptions) => object): void {
    atCaller((source) => {
      if (started) {
        throw new ConclaveError('already_running', `This ${kind} comes too late: the agent is running.`, {
          hint: 'Register every handler before run().',
        });
      }
      const { options, handler } = readArguments(kind, args);
      const geneName = options.name ?? handler.name;
      const shape = {
        kind,
        id: nextId(kind, geneName),
        name: geneName,
        source,
        ...fields(options),
      } as GeneShape;
      if (shape.kind === 'sender') {
        checkSender(shape, strand.flow);
        for (const trigger of shape.onTriggers ?? []) checkTrigger(trigger);
      }
      const { schema, runWhile, whenData } = options;
      const code: LocalCode = { handler, schema, whenData };
      if (typeof runWhile === 'function') code.runWhile = runWhile;
      strand.genes.push({ shape, realm, code });
    });
  }

  function control() {
    if (realm.control) return realm.control;
    throw new ConclaveError('not_running', 'The agent is not running.', { hint: 'Call run() first.' });
  }

  async function run(given: RunOptions = {}): Promise<void> {
    checkRunOptions(given);
    if (started) {
      throw new ConclaveError('already_running', 'An agent runs only once.', {
        hint: 'Create another to run again.',
      });
    }
    if (closed.has(realm)) {
      throw new ConclaveError('closed', 'This agent was closed when it was merged.', {
        hint: 'Run the merger, or give it closeSubclients: false.',
      });
    }
    started = true;
    const config = typeof given.config === 'string' ? resolve(folder, given.config) : given.config;
    const options = { ...given, config };
    if (runInterception.offer({ strand, options })) await realm.stopped;
    else await runStrands({ ...options, name, strands: [strand], folder });
  }

  const agent: Agent = {
    name,
    log,
    receive: (route: string, ...args: unknown[]) =>
      register('receiver', args, ({ priority }) => ({
        route: readRoute(route),
        priority: readPriority(priority),
      })),
    send: (route: string, ...args: unknown[]) =>
      register('sender', args, ({ name: _, runWhile, whenData, ...rest }) => ({
        route: readRoute(route),
        ...rest,
        runWhile: typeof runWhile === 'function' ? describeGuard(runWhile) : runWhile,
        whenData: whenData && describeGuard(whenData),
      })),
    hook: (direction: string, ...args: unknown[]) =>
      register('hook', args, ({ priority }) => {
        if (direction === 'receive' || direction === 'send')
          return { direction, priority: readPriority(priority) };
        throw new ConclaveError('bad_option', "A hook's first argument must be 'receive' or 'send'.");
      }),
    answer: (...args: unknown[]) =>
      register('answer', args, ({ schema, concurrency }) => ({ schema: schema && true, concurrency })),
    async ask(agent, payload, options) {
      // Under the app, run() hands the agent over, and its runtime starts a moment later.
      if (started && !realm.control) await Promise.race([realm.started, realm.stopped]);
      control();
      return realm.ask(agent, payload, options);
    },
    uploadStates: (...args: unknown[]) => register('upload', args, () => ({})),
    downloadStates: (...args: unknown[]) => register('download', args, () => ({})),
    run,
    travelTo(host, port) {
      const address = checkAddress(host, port);
      control().travelTo(address.host, address.port, realm.call);
    },
    quit: () => control().quit(realm.call),
  };
  strands.set(agent, strand);
  runs.defined = true;
  runInterception.noteCreated(strand);
  return agent;
}

/** A function written in place takes the option's name, which says nothing, so its source stands for it. */
function describeGuard(guard: (data: never) => unknown): string {
  return ['', 'runWhile', 'whenData'].includes(guard.name) ? String(guard) : guard.name;
}

/** Runs `action`, and points any mistake that it finds at the user's line. */
function atCaller<Result>(action: (place: SourcePlace | undefined) => Result): Result {
  const place = callerPlace();
  try {
    return action(place);
  } catch (error) {
    const info = errorInfo(error, 'bad_option');
    throw ConclaveError.from({ ...info, where: info.where ?? place });
  }
}
