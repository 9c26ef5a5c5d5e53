import { ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { parseExact, withPlainNumbers } from '../../base/exact-json.ts';
import type { Json } from '../../base/json.ts';
import { mapStrings } from '../../base/map-strings.ts';
import { abortable, within } from '../../base/node/waiting.ts';
import type { AgentRun } from '../../deployment/agent-run.ts';
import {
  ScratchDeployment,
  type ScratchLaunch,
  type ScratchOptions,
} from '../../deployment/scratch/scratch-deployment.ts';
import { inTerminal } from '../../launch/executor/terminal.ts';
import { agentEnv, busyRequest } from '../../model/agents/reports.ts';
import { newId } from '../../model/asking/asker.ts';
import { envelopeOf, isNamed, readAsking } from '../../model/asking/wire.ts';
import { asText, type Case, type Delivery, inputsOf } from '../../model/evaluation/definition.ts';
import { type Attempt, type CaseRecord, isOutage } from '../../model/evaluation/runs.ts';
import { describeSettlement, type Patience } from '../../model/evaluation/settlement.ts';
import { readPayload } from '../../model/messages/payload.ts';
import { maskStrings } from '../../store/loom/protect.ts';
import { openTemporaryStore } from '../../store/temporary.ts';
import { readAgentFolder } from '../../workspace/agents/folders.ts';
import { allOf } from '../harness.ts';
import { runProgram } from '../trial/program.ts';
import { type Observation, Observer, type ObserverEvents, spentOn } from './observer.ts';

type Launch = Omit<ScratchLaunch, 'spawn'>;

/** One repeat of one case. */
export interface Task {
  case: Case;
  repeat: number;
}

export interface CaseDeploymentOptions extends ScratchOptions, ObserverEvents {
  /** The variant's members, in folders that are only ever copied. */
  members: Launch[];
  asked: string;
  together?: boolean;
  delivery?: Delivery;
  patience: Patience;
  onProgress?(doing: string): void;
  /** A model call named the ask that it was made for. */
  onTraced(): void;
  /** A cap refused a model call. */
  onCapped(error: ErrorInfo): void;
}

/** A task whose agent has answered or failed. */
export interface Delivered {
  /** Set when an agent died or hung after it had been given other cases too, so that the fault may be theirs. */
  mayBeOthersFault: boolean;
  /** Waits for its turns and traces. Call it once. `unmasked` is the answer, when that holds a secret. */
  collect(): Promise<{ attempt: Attempt; record: CaseRecord; unmasked?: Json }>;
}

const STOP_GRACE_MS = 1000;
/** How long an agent that has left the relay may take to end, and one that is alive to say what it is doing. */
const REPORT_WITHIN_MS = 3000;

/** A variant's agents in a scratch deployment, which is given cases. */
export class CaseDeployment {
  delivery: Delivery = 'stdin';
  /** Set once it must get no further case: an agent has died, or may still be at work on an earlier one. */
  isUnusable = false;

  readonly #options: CaseDeploymentOptions;
  readonly #scratch: ScratchDeployment;
  readonly #observer: Observer;
  readonly #launches: Launch[];
  readonly #runs: AgentRun[] = [];
  #handlerError: ErrorInfo | undefined;
  #given = 0;
  /** The members that have been seen to take asks. */
  readonly #answerers = new Set<string>();

  /** Throws the reason why an agent did not start. */
  static async start(options: CaseDeploymentOptions, signal: AbortSignal): Promise<CaseDeployment> {
    const scratch = await ScratchDeployment.start({
      ...options,
      recordsAll: true,
      openStore: async () => openTemporaryStore(),
      onRefused: (gate) =>
        options.onNote(`Nobody was there to approve ${gate}, so those calls were refused.`),
    });
    try {
      const copies = options.members.map(async (member) => ({
        ...member,
        folder: await scratch.copy(member.folder),
      }));
      const started = new CaseDeployment(options, scratch, await abortable(Promise.all(copies), signal));
      await started.#connect(signal);
      return started;
    } catch (error) {
      await scratch.close(STOP_GRACE_MS);
      throw error;
    }
  }

  private constructor(options: CaseDeploymentOptions, scratch: ScratchDeployment, launches: Launch[]) {
    this.#options = options;
    this.#scratch = scratch;
    this.#observer = new Observer(scratch, options);
    this.#launches = launches;
    const { meter } = scratch.deployment;
    meter.refused.add((_, error) => options.onCapped(error));
    meter.admitted.add(
      (_, traceId) => traceId !== undefined && this.delivery === 'ask' && options.onTraced(),
    );
  }

  /** Throws only the signal's reason. A failure of the agent's is its attempt's error. */
  async deliver({ case: each, repeat }: Task, signal: AbortSignal): Promise<Delivered> {
    this.#given++;
    for (const { name } of this.#scratch.relay.asking.answerers()) this.#answerers.add(name);
    const observation = this.#observer.begin();
    const inputs = each.exactInputs ? (parseExact(each.exactInputs) as unknown[]) : inputsOf(each);
    const clock = { from: observation.at, to: 0 };
    const answers: unknown[] = [];
    let error: ErrorInfo | undefined;
    try {
      if (this.delivery === 'stdin') answers.push(await this.#runProgram(inputs, clock, signal));
      else if (this.delivery === 'ask') await this.#ask(inputs, observation, answers, signal);
      else for (const input of inputs) answers.push(await this.#send(input, observation, clock, signal));
    } catch (cause) {
      error = errorInfo(cause);
    }
    observation.endedAt = Date.now();
    const fault = signal.aborted ? undefined : await this.#findFault(error, observation);
    if (signal.aborted) {
      this.#observer.forget(observation);
      throw signal.reason;
    }
    if (fault || (error && this.delivery === 'message')) this.isUnusable = true;

    const collect = async () => {
      await this.#observer.finish(observation, signal);
      const tidy = (text: string) => this.#tidy(text);
      const earlier = mapStrings(answers.map(withPlainNumbers), tidy);
      const outcome = error
        ? { error: mapStrings(fault ?? this.#explain(error), tidy) }
        : { answer: earlier.pop() };
      const gaps = [...observation.gaps, ...this.#unrecorded()];
      const outage = outageIn(observation);
      const attempt: Attempt = {
        caseId: each.id,
        repeat,
        at: observation.at,
        durationMs: (clock.to || observation.endedAt) - clock.from,
        ...outcome,
        ...(earlier.length > 0 && { earlierAnswers: earlier }),
        totals: spentOn(observation.entries),
        tools: observation.turns.flatMap(({ turn }) => toolsOf(turn)).concat(gatesFromCode(observation)),
        ...(gaps.length > 0 && { gaps }),
        ...(outage && { outage }),
      };
      const given = withPlainNumbers(answers.at(-1));
      const unmasked =
        !error && maskStrings(given, this.#options.config.secrets) !== given ? given : undefined;
      return { attempt, record: this.#observer.recordOf(observation, tidy), unmasked };
    };
    // An agent that catches the failure of another has answered, but not as it would have.
    const isAffected = error !== undefined || this.#launches.length > 1;
    return { mayBeOthersFault: fault !== undefined && isAffected && this.#given > 1, collect };
  }

  /** Resolves once every process is gone, and every turn that was paid for has been reported. */
  async close(): Promise<void> {
    try {
      await Promise.all(this.#runs.map((run) => run.stop(STOP_GRACE_MS)));
      await within(
        REPORT_WITHIN_MS,
        this.#scratch.deployment.gateway.stored(() => true),
      );
      await this.#observer.catchUp();
    } finally {
      await this.#scratch.close(STOP_GRACE_MS);
    }
  }

  async #connect(signal: AbortSignal): Promise<void> {
    const { asked, together, delivery, config, patience } = this.#options;
    const { relay } = this.#scratch;
    const own = this.#askedLaunch();
    const folder = readAgentFolder(own.folder, config.limits.get().configBytes);
    const isProgram = delivery
      ? delivery === 'stdin'
      : folder.kind === 'command'
        ? !folder.config.relay
        : folder.staysOffRelay;
    const peers = this.#launches.filter((launch) => !isProgram || launch !== own);
    if (together) await allOf(peers.map((peer) => this.#startPeer(peer, signal)));
    else for (const peer of peers) await this.#startPeer(peer, signal);
    if (isProgram) return;

    const address = relay.addressOf(asked);
    if (delivery === 'ask' && address)
      await relay.asking.listed(address, AbortSignal.any([signal, AbortSignal.timeout(patience.patienceMs)]));
    const answers = relay.asking.answerers().some(({ name }) => isNamed(name, asked));
    this.delivery = delivery ?? (answers ? 'ask' : 'message');
    this.#observer.goesByRequest = this.delivery === 'ask';
    // What an agent says as it starts is no answer to the first case.
    if (this.delivery === 'message') await this.#scratch.settle(patience, signal);
  }

  async #startPeer(launch: Launch, signal: AbortSignal): Promise<void> {
    const run = this.#scratch.launch({
      ...launch,
      env: { [agentEnv.reportSenders]: '1' },
      spawn: inTerminal(),
      onLinked: (link) => this.#observer.follow(link),
    });
    this.#runs.push(run);
    run.handlerErrors.add((error) => {
      this.#handlerError ??= error;
    });
    run.changes.add(
      () => run.status.type === 'installing' && this.#options.onProgress?.(`${run.name}: ${run.status.step}`),
    );
    try {
      await this.#scratch.connected(run, signal);
    } catch (cause) {
      signal.throwIfAborted();
      const error = mapStrings(errorInfo(cause), (text) => this.#tidy(text));
      throw ConclaveError.from({ ...error, message: `${run.name} did not start. ${error.message}` });
    }
  }

  async #ask(
    inputs: unknown[],
    observation: Observation,
    answers: unknown[],
    signal: AbortSignal,
  ): Promise<void> {
    const { asked, patience } = this.#options;
    const options = {
      signal,
      timeoutMs: patience.timeoutMs,
      conversation: inputs.length > 1 ? newId() : undefined,
    };
    for (const input of inputs) {
      const { request, answer } = this.#scratch.relay.asking.ask(asked, input, options);
      this.#observer.addRequest(observation, request);
      answers.push((await answer).payload);
    }
  }

  /** A conversation is its inputs on a line each, and the answer is all that the program prints. */
  async #runProgram(inputs: unknown[], clock: { from: number }, signal: AbortSignal): Promise<string> {
    const onSpawned = () => {
      clock.from = Date.now();
    };
    const typed = inputs.map((input) => `${asText(input)}\n`).join('');
    const printed = await runProgram(this.#scratch, { ...this.#askedLaunch(), onSpawned }, typed, {
      ...this.#options,
      signal,
    });
    if (printed) return printed;
    throw new ConclaveError('no_answer', 'It ended without printing anything.', {
      hint: 'A program reads each input from standard input, and its answer is its standard output.',
    });
  }

  /** The answer is what the agent sends until all has settled: one payload, or a list of several. */
  async #send(
    input: unknown,
    { messages, senders }: Observation,
    clock: { to: number },
    signal: AbortSignal,
  ) {
    const { asked, patience, onNote } = this.#options;
    const earlier = messages.length;
    this.#handlerError = undefined;
    this.#scratch.relay.hub.inject(envelopeOf(input));
    const settlement = await this.#scratch.settle(patience, signal);
    await this.#observer.catchUp();
    if (settlement.type === 'timed_out') throw new ConclaveError('timeout', describeSettlement(settlement));
    if (settlement.type === 'waited') onNote(`After each message: ${describeSettlement(settlement)}`);
    if (this.#handlerError) throw ConclaveError.from(this.#handlerError);

    const sent = messages
      .slice(earlier)
      .filter(({ sender, content }) => sender === asked && !readAsking(content));
    // A heartbeat is no answer. A sender that runs in a loop may be how the agent answers, unless an event drove another.
    const ofKind = (...kinds: unknown[]) =>
      sent.filter(({ content }) => kinds.includes(senders.get(content)));
    const own = [ofKind('event'), ofKind('loop', 'armed_timer', undefined)].find(({ length }) => length > 0);
    if (!own) {
      throw new ConclaveError('no_answer', `${asked} sent nothing in answer.`, {
        hint:
          settlement.type === 'waited'
            ? 'If it is only slow, raise "patience" in the evaluation.'
            : 'Its trail shows why.',
      });
    }
    clock.to = own.at(-1)?.at ?? 0;
    const payloads = own.map(({ content }) => readPayload(content, parseExact));
    return payloads.length > 1 ? payloads : payloads[0];
  }

  /** Why the deployment can no longer be trusted: an agent has died, or is stuck and so holds up every case. */
  async #findFault(error: ErrorInfo | undefined, observation: Observation): Promise<ErrorInfo | undefined> {
    const gone = this.#findGone(error, observation);
    if (gone) {
      await within(REPORT_WITHIN_MS, gone.ended);
      const cause = gone.outcome?.error;
      const message = `${gone.name} stopped before it had answered.${cause ? ` ${cause.message}` : ''}`;
      return { code: 'answerer_gone', ...cause, message };
    }
    if (error?.code !== 'timeout') return undefined;
    const stuck = this.#runs.map(({ linked }) =>
      linked
        ? abortable(linked.channel.call(busyRequest, null), AbortSignal.timeout(REPORT_WITHIN_MS)).then(
            ({ blocking }) => blocking !== undefined,
            () => true,
          )
        : false,
    );
    return (await Promise.all(stuck)).includes(true) ? this.#explain(error) : undefined;
  }

  /** An agent whose Python has died stays on the relay a little longer, to fail its asks and withdraw from new ones. */
  #findGone(error: ErrorInfo | undefined, { messages }: Observation): AgentRun | undefined {
    const { relay } = this.#scratch;
    const present = relay.peers().map(({ name }) => name);
    const answering = relay.asking.answerers().map(({ name }) => name);
    const stopped = messages.filter(({ content }) => saysItStopped(content)).map(({ sender }) => sender);
    if (error && isOwnStop(error)) stopped.push(this.#options.asked);
    return this.#runs.find(
      ({ name }) =>
        stopped.includes(name) ||
        (this.#answerers.has(name) && !answering.includes(name)) ||
        (relay.addressOf(name) !== undefined && !present.includes(name)),
    );
  }

  #explain(error: ErrorInfo): ErrorInfo {
    if (error.code === 'timeout')
      return { ...error, hint: 'If it is only slow, raise "timeout" in the evaluation.' };
    if (error.code !== 'no_answerer') return error;
    return { ...error, hint: 'Only the agent and the "group" that the evaluation names are started.' };
  }

  #unrecorded(): string[] {
    const { notices } = this.#scratch.deployment.gateway;
    return this.#launches.flatMap(({ name }) =>
      notices.of(name).map(({ message }) => this.#tidy(`${name}: ${message}`)),
    );
  }

  /** Masks secrets, and takes out the scratch folders, which differ in every run and are soon gone. */
  #tidy(text: string): string {
    const masked = this.#options.config.secrets.mask(text);
    if (!masked.includes(this.#scratch.folder)) return masked;
    return this.#launches.reduce(
      (rest, { folder }) => rest.replaceAll(`${folder}/`, '').replaceAll(folder, '.'),
      masked,
    );
  }

  #askedLaunch(): Launch {
    return this.#launches.find(({ name }) => name === this.#options.asked) as Launch;
  }
}

/** An error that an agent only passes on names the agent that it came from. */
const isOwnStop = ({ code, context }: ErrorInfo) => code === 'answerer_gone' && !context?.agent;

function saysItStopped(content: string): boolean {
  const message = content.includes('answerer_gone') ? readAsking(content) : undefined;
  return message?.kind === 'conclave.error' && isOwnStop(message.error);
}

function outageIn({ entries }: Observation): string | undefined {
  const failures = entries.flatMap((entry) =>
    entry.kind === 'end' && entry.ending.status === 'failed' ? entry.ending.error : [],
  );
  return failures.find(isOutage)?.message;
}

function toolsOf({ reply, details }: Observation['turns'][number]['turn']): string[] {
  return [...(details?.providerCalls ?? []), ...reply.calls]
    .map(({ gate }) => gate)
    .filter((gate) => gate !== 'done');
}

/** A gate that a model's code called is in no reply, and only in the record of what that code did. */
function gatesFromCode({ entries, turns }: Observation): string[] {
  const direct = new Set(turns.flatMap(({ turn }) => turn.reply.calls.map(({ id }) => id)));
  const records = entries.flatMap((entry) => (entry.kind === 'observation' ? entry.gates : []));
  return records.filter(({ id, gate }) => !direct.has(id) && gate !== 'done').map(({ gate }) => gate);
}
