import { resolve } from 'node:path';
import { ConclaveError, describeError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import { within } from '../../base/node/waiting.ts';
import type { Channel } from '../../link/channel.ts';
import { hostLink } from '../../link/host-link.ts';
import {
  agentEnv,
  busyRequest,
  deadGenesReport,
  idleRequest,
  interruptReport,
  lossRequest,
  type Phase,
  phaseReport,
  shapeReport,
} from '../../model/agents/reports.ts';
import { type DebugSettings, debugCommand, debugRequest, debugUpdate } from '../../model/debugger/trace.ts';
import { relayLine } from '../../protocol/framing.ts';
import { Asking } from '../asking/asking.ts';
import { loadConfig, type RunOptions } from '../config.ts';
import { chooseRelays } from '../connection/addresses.ts';
import { type RelayChoice, RelayConnection } from '../connection/connection.ts';
import { callMarker } from '../debug/call-marker.ts';
import { Pauser } from '../debug/pauser.ts';
import { Tracer } from '../debug/tracer.ts';
import { type Logger, LogWriter } from '../log.ts';
import { genesOf, type Realm, type Strand, shapeOf } from '../strand.ts';
import { ActiveJobs } from './activity.ts';
import { RunningStrand, type StrandOwner } from './running-strand.ts';
import { runs } from './runs.ts';
import type { SharedServices } from './strand-context.ts';
import { controlFor, realmsOf } from './strand-control.ts';
import { planStrand } from './strand-plan.ts';
import { Workload } from './workload.ts';

export interface StrandsOptions extends RunOptions {
  name: string;
  strands: Strand[];
  /** Whether each strand gets what the others send, as it would on a relay. Defaults to true. */
  hearEachOther?: boolean;
  /** Where the config and the log file are looked for. Defaults to the working folder. */
  folder?: string;
}

/** What a process gives the agent in it. A test gives its own. */
export interface Environment {
  env: NodeJS.ProcessEnv;
  link?: Channel;
  onPhase?(phase: Phase): void;
}

const FIRST_STATE_MS = 1000;
const LOSS_REPLY_MS = 500;
const FULL_WARNING_MS = 10_000;
/** While an ask waits the agent must read on, however full its inbox is. Past this, it drops plain messages. */
const MOST_LINES_WHILE_ASKING = 10_000;

/** One agent at work: its strands, on one connection. */
class Runtime {
  readonly #name: string;
  readonly #shared: SharedServices;
  readonly #log: Logger;
  readonly #relays: RelayChoice;
  readonly #offRelay: boolean;
  readonly #hearEachOther: boolean;
  readonly #strands: RunningStrand[];
  readonly #stoppedRealms = new Map<Realm, Promise<void>>();
  readonly #ended = Promise.withResolvers<void>();
  readonly #workload: Workload;
  readonly #asking: Asking;
  readonly #deadGenes: ErrorInfo[];
  #readBeforeDisconnect: number | undefined;
  #countingLoss: Promise<void> = Promise.resolve();
  #overheard: { from: RunningStrand; line: string }[] = [];

  /** Throws for a bad config, address or sender, before anything has started. */
  constructor(options: StrandsOptions, { env, link, onPhase }: Environment) {
    const { name, strands, folder = process.cwd() } = options;
    if (strands.length === 0) throw new ConclaveError('no_strands', `The agent "${name}" has no strands.`);
    const { config, warnings } = loadConfig(options.config, folder);
    const planned = strands.map((strand) => ({ strand, plan: planStrand(strand) }));
    // A Python strand's own logger writes NAME.log.
    const ending = strands.some((strand) => strand.language === 'python') ? '.runtime.log' : '.log';
    const file = resolve(
      folder,
      config.logger.log_file_path ?? '',
      name.replace(/[\\/:*?"<>|]/g, '_') + ending,
    );
    const log = new LogWriter(config.logger, file);
    // A copy of an agent keeps the name in its code. A script's further clients have no link, and are not the agent that the app knows.
    const knownAs = (link && env[agentEnv.agent]) || name;

    this.#name = name;
    this.#log = log.named(knownAs);
    this.#relays = chooseRelays(options, config, env, link !== undefined && !env[agentEnv.foreground]);
    this.#offRelay = Boolean(env[agentEnv.offRelay]);
    this.#hearEachOther = strands.length > 1 && (options.hearEachOther ?? true);
    const activity = new ActiveJobs();
    const tracer = new Tracer(link);
    const pauser = new Pauser(link, {
      backlog: () => this.#strands.map(({ inbox }) => inbox).reduce((a, b) => (b.length > a.length ? b : a)),
      beforeReport: () => tracer.flush(),
    });
    const connection = new RelayConnection(
      this.#relays,
      config,
      {
        line: (line) => this.#onLine(line),
        skipped: (reason) => this.#onSkipped(reason),
        phase: (phase) => {
          if (phase.type === 'connected') this.#asking.onConnected();
          link?.notify(phaseReport, phase);
          onPhase?.(phase);
          if (phase.type === 'connected') this.#countingLoss = this.#countLoss();
        },
        ready: () => {
          this.#wake();
          activity.changed();
        },
        flushed: () => activity.changed(),
        disconnected: (read) => {
          this.#asking.onDisconnected();
          this.#readBeforeDisconnect = read;
          this.#countingLoss = this.#countLoss();
        },
      },
      this.#log,
    );
    this.#shared = {
      interrupt: () => this.interrupt(),
      config,
      connection,
      activity,
      tracer,
      pauser,
      link,
    };

    const owner: StrandOwner = {
      write: (from, line) => this.#write(from, line),
      anyInboxFull: () => this.#hearEachOther && this.#strands.some((strand) => strand.full),
      onRoom: () => this.#onRoom(),
      drainAnswers: (strand) => {
        const answering = this.#strands.filter((each) => genesOf(each.strand, 'answer').length > 0);
        if (answering.every(({ context }) => context.signal.aborted)) this.#asking.drain();
        return this.#asking.answers.drain(strand);
      },
      onEnd: (strand) => this.#onEnd(strand),
    };
    for (const warning of warnings) this.#log.warn(warning);
    this.#strands = planned.map(({ strand, plan }) => {
      const logger = log.named(strand.name === name ? knownAs : strand.name);
      for (const warning of plan.warnings) logger.warn(describeError(warning));
      return new RunningStrand(strand, plan, this.#shared, logger, owner);
    });
    this.#asking = new Asking(this.#shared, this.#strands, {
      name: knownAs,
      codeName: name,
      offRelay: this.#offRelay,
      onAsk: () => connection.setReading(true),
    });
    this.#deadGenes = planned.flatMap(({ plan }) => plan.warnings).filter(({ code }) => code === 'dead_gene');
    this.#workload = new Workload(this.#shared, this.#strands, () => this.#overheard.length > 0);
  }

  /** Resolves once every strand has ended, and rejects if one of them, or the connection, failed. */
  async run(): Promise<void> {
    const { connection, tracer, link } = this.#shared;
    const agent = {
      shared: this.#shared,
      strands: this.#strands,
      asking: this.#asking,
      relays: this.#relays,
      log: this.#log,
    };
    for (const realm of new Set(this.#strands.flatMap(({ strand }) => realmsOf(strand)))) {
      realm.start(controlFor(realm, agent));
    }
    link?.notify(shapeReport, {
      name: this.#name,
      strands: this.#strands.map(({ strand }) => shapeOf(strand)),
    });
    link?.handle(idleRequest, ({ received }) => this.#workload.whenIdle(received));
    link?.handle(busyRequest, () => this.#workload.busy().finally(() => tracer.flush()));
    if (this.#deadGenes.length > 0) link?.notify(deadGenesReport, this.#deadGenes);
    void link?.closed.then(() => this.stop());

    // This also keeps the process alive off the relay, and while a full inbox has paused the socket.
    const watch = setInterval(() => void this.#warnIfFull(), FULL_WARNING_MS);
    const connected = this.#offRelay ? undefined : this.#connect();
    await this.#ended.promise;
    clearInterval(watch);
    this.#asking.close();
    await connection.close();
    await connected;
    await within(LOSS_REPLY_MS, this.#countingLoss);
    tracer.flush();
    if (!this.#offRelay) this.#log.info('Stopped.', connection.counts);
    await Promise.all(this.#stoppedRealms.values());
    const error = this.#strands.find((strand) => strand.error)?.error;
    if (error) throw ConclaveError.from(error);
  }

  /** Stops, and tells the host that the user asked for it, with Ctrl+C or with Ctrl+D at a prompt. */
  interrupt(): void {
    this.#shared.link?.notify(interruptReport, null);
    this.stop();
  }

  /** Stops reading, finishes the work in hand, and makes `run` return. */
  stop(): void {
    this.#shared.pauser.end();
    for (const strand of this.#strands) strand.stop();
  }

  async #connect(): Promise<void> {
    const { connection, tracer, pauser, link } = this.#shared;
    try {
      if (link) {
        const apply = ({ tracing, breakpoints }: DebugSettings) => {
          tracer.enabled = tracing;
          pauser.setBreakpoints(breakpoints);
        };
        link.handle(debugUpdate, apply);
        link.handle(debugCommand, (command) => pauser.command(command));
        const settings = await link.call(debugRequest, null).catch(() => undefined);
        if (settings) apply(settings);
        tracer.tracesAll = settings?.tracesAll ?? false;
        if (settings?.markFile) callMarker.useFile(settings.markFile, () => this.#workload.started);
        await within(FIRST_STATE_MS, Promise.all(this.#strands.map((strand) => strand.showFirstState())));
      }
      await connection.run();
    } catch (error) {
      for (const strand of this.#strands) strand.error ??= errorInfo(error);
      this.stop();
    }
  }

  /** Asks the host what was lost with the last connection, which only its relay knows. */
  async #countLoss(): Promise<void> {
    const { link, connection } = this.#shared;
    const read = this.#readBeforeDisconnect;
    const lost = read !== undefined && (await link?.call(lossRequest, { read }).catch(() => 0));
    if (!lost) return;
    connection.counts.dropped += lost;
    this.#log.warn(`The relay dropped this agent, which lost ${plural(lost, 'message')}.`, connection.counts);
  }

  /** Says why the agent has stopped reading. */
  async #warnIfFull(): Promise<void> {
    if (!this.#strands.some((strand) => strand.full) || this.#shared.pauser.paused) return;
    const { running, waiting } = await this.#workload.busy();
    const genes = running
      .slice(0, 3)
      .map(({ gene, sinceMs }) => ` "${gene}" has run for ${Math.round(sinceMs / 1000)} s.`);
    const message = `It has stopped reading, with at least ${plural(waiting, 'message')} waiting.${genes.join('')}`;
    this.#log.warn(`${message} A relay drops a peer that falls too far behind.`);
  }

  #onLine(line: string, except?: RunningStrand): void {
    const { connection, pauser } = this.#shared;
    const at = Date.now();
    if (!except) connection.counts.received++;
    if (!except && this.#asking.takes(line)) {
      this.#shared.activity.changed();
      return;
    }
    if (!except && this.#strands.every(({ context }) => context.signal.aborted)) connection.counts.dropped++;
    for (const strand of this.#strands) {
      if (strand !== except) this.#deliver(strand, line, at);
      // A receiver may be waiting for an answer, which is behind the lines that are not read.
      if (strand.full && !this.#asking.waiting) connection.setReading(false);
    }
    pauser.onArrival();
    if (!except) this.#shared.activity.changed();
  }

  #deliver(strand: RunningStrand, line: string, at: number): void {
    if (!this.#asking.waiting || strand.inbox.length < MOST_LINES_WHILE_ASKING) {
      strand.deliver(line, at);
      return;
    }
    const { counts } = this.#shared.connection;
    counts.dropped++;
    const why = `${MOST_LINES_WHILE_ASKING} are waiting for its receivers, while it reads on for an answer`;
    strand.context.warn('inbox_full', `A message was dropped, because ${why}.`, counts);
  }

  #onSkipped(reason: 'too_long' | 'bad_encoding'): void {
    const { config, connection } = this.#shared;
    const limit = config.hyper_parameters.receiver.max_bytes_per_line;
    const why = reason === 'too_long' ? `is longer than max_bytes_per_line, ${limit}` : 'is not valid UTF-8';
    connection.counts.dropped++;
    this.#strands[0]?.context.warn(reason, `A line was skipped, because it ${why}.`, connection.counts);
    this.#shared.activity.changed();
  }

  #write(from: RunningStrand, line: string): void {
    const { connection, activity } = this.#shared;
    const isFirst = this.#hearEachOther && this.#overheard.push({ from, line }) === 1;
    connection.write(line);
    if (!isFirst) return;
    // On the next turn, as from a relay. Two strands that answer each other would otherwise starve the socket.
    setImmediate(() => {
      for (const sent of this.#overheard.splice(0))
        this.#onLine(relayLine(connection.address, sent.line), sent.from);
      activity.changed();
    });
  }

  #wake(): void {
    for (const strand of this.#strands) strand.wake();
  }

  #onRoom(): void {
    if (this.#strands.some((strand) => strand.full)) return;
    this.#shared.connection.setReading(true);
    if (this.#hearEachOther) this.#wake();
  }

  #onEnd(ended: RunningStrand): void {
    const { strand, error, context } = ended;
    this.#asking.answers.onStrandEnd(ended);
    const alive = this.#strands.filter((other) => !other.ended);
    const needed = new Set(alive.flatMap((other) => realmsOf(other.strand)));
    for (const realm of realmsOf(strand)) {
      if (!needed.has(realm) && !this.#stoppedRealms.has(realm)) this.#stopRealm(realm, error);
    }
    this.#shared.activity.changed();
    if (alive.length === 0) this.#ended.resolve();
    else if (error) context.report(error);
    else context.log.info('This strand has ended.');
  }

  #stopRealm(realm: Realm, error: ErrorInfo | undefined): void {
    const stopped = realm.stop(error).catch((thrown) => this.#log.error(errorInfo(thrown).message));
    this.#stoppedRealms.set(realm, stopped);
  }
}

export const stopSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs strands as one agent, until they end or `signal` aborts. With no `signal`, the process's signals stop it. */
export async function runStrands(
  options: StrandsOptions,
  environment: Environment = { env: process.env, link: hostLink() },
): Promise<void> {
  let runtime: Runtime;
  try {
    runtime = new Runtime(options, environment);
  } catch (error) {
    const realms = new Set(options.strands.flatMap(realmsOf));
    await Promise.allSettled([...realms].map((realm) => realm.stop(errorInfo(error))));
    throw error;
  }
  const { signal } = options;
  const stop = (cause?: unknown) => (cause === 'SIGINT' ? runtime.interrupt() : runtime.stop());
  // Listening once leaves a second Ctrl+C to end the process at once.
  if (!signal) for (const name of stopSignals) process.once(name, stop);
  signal?.addEventListener('abort', stop);
  try {
    const running = runs.track(runtime.run());
    if (signal?.aborted) stop();
    await running;
  } finally {
    for (const name of stopSignals) process.off(name, stop);
    signal?.removeEventListener('abort', stop);
  }
}
