import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import type { Action } from '../../model/agents/shape.ts';
import type { TraceStep } from '../../model/debugger/trace.ts';
import { decodeLine } from '../../protocol/decode.ts';
import {
  type Activation,
  activate,
  type Proposals,
  propose,
  readStates,
  type States,
} from '../../protocol/flow.ts';
import { listProposals, listStates, rawMessage } from '../debug/tracer.ts';
import type { StrandContext } from '../runtime/strand-context.ts';
import type { PlannedReceiver, StrandPlan } from '../runtime/strand-plan.ts';
import type { RealmValue, Work } from '../runtime/work.ts';
import type { Gene, Realm, ReceiverOutcome, Value } from '../strand.ts';
import { type HookResult, runHooks } from './hooks.ts';

/** What a receiver returned, on its way to the senders. */
export interface ReceiverEvent extends Activation<PlannedReceiver> {
  readonly action: Action;
  readonly trigger: string;
  readonly data: RealmValue | undefined;
}

/** A line from the relay, ready to be handled. */
export interface Incoming {
  readonly line: string;
  readonly work: Work;
  /** What it carries, or else the step that says why no gene will see it. */
  readonly input: RealmValue | Extract<TraceStep, { type: 'unreadable' | 'unhandled' }>;
  /** Whether the state that it leaves is to be read back and shown. */
  showsState: boolean;
}

const noStates = readStates(null);

export function statesOf({ flow }: StrandPlan, uploaded: unknown): States {
  return flow ? readStates(uploaded) : noStates;
}

/** The receivers that a message reaches in these states, in groups that run one after another. */
export function selectReceivers(
  { flow, groups }: StrandPlan,
  states: States,
): Activation<PlannedReceiver>[][] {
  return groups
    .map((group) => (flow ? activate(group, states) : group.map((receiver) => ({ receiver, key: null }))))
    .filter((activations) => activations.length > 0);
}

/** Takes one message through a strand's hooks, upload, receivers and downloads. */
export class Pipeline {
  /** The realm of the first gene to see a message. */
  readonly entry: Realm | undefined;
  readonly #context: StrandContext;
  readonly #plan: StrandPlan;
  readonly #beforeReceivers: (work: Work) => void;

  constructor(context: StrandContext, plan: StrandPlan, beforeReceivers: (work: Work) => void) {
    this.#beforeReceivers = beforeReceivers;
    this.#context = context;
    this.#plan = plan;
    this.entry = (plan.receiveHooks[0] ?? plan.upload ?? plan.groups[0]?.[0]?.gene)?.realm;
  }

  /** Whether the upload may be called only so that the state can be shown. */
  get readsBack(): boolean {
    const { tracer, config } = this.#context.shared;
    return tracer.enabled && config.debugger.read_back_states;
  }

  /** Runs no gene and records nothing, so it can be done ahead of the message's turn. */
  decode(line: string, work: Work): Incoming['input'] {
    const realm = this.entry;
    if (!realm) return { type: 'unhandled', reason: whyUnhandled(this.#plan, noStates) };
    try {
      const decoded = decodeLine(line);
      if (decoded === null) return { type: 'unreadable', reason: 'It is null.' };
      return work.keep(realm, realm.fromLine(line, decoded));
    } catch (error) {
      return { type: 'unreadable', reason: errorInfo(error).message };
    }
  }

  /** `planCalls` foretells the calls that this makes, so the two change together. */
  async handle({ line, work, input, showsState }: Incoming): Promise<ReceiverEvent[]> {
    const context = this.#context;
    const plan = this.#plan;
    if ('reason' in input) {
      this.#skip(line, work, input);
      return [];
    }
    const passed = await this.#filter(input, work);
    if (!passed) return [];
    const states = statesOf(plan, passed.states);
    if (plan.flow && !this.#recordStates(work, states, passed.error)) return [];

    const groups = selectReceivers(plan, states);
    if (groups.length > 0) this.#beforeReceivers(work);
    else if (work.trace) context.step(work, { type: 'unhandled', reason: whyUnhandled(plan, states) });
    // Receivers in one realm share one mutable payload, so each realm gets a single copy.
    const copies = [passed.payload];
    const events: ReceiverEvent[] = [];
    let changing = false;
    for (const activations of groups) {
      const record = (activation: Activation<PlannedReceiver>, outcome: ReceiverOutcome = { type: 'none' }) =>
        this.#recordOutcome(line, work, states, activation, outcome);
      const { realm, value } = passed.payload;
      const genes = activations.map(({ receiver }) => receiver.gene);
      work.running(genes);
      const together = !context.mayHold(work) && genes.every((gene) => gene.realm === realm);
      const outcomes = together ? await realm.receive(genes, value, work) : undefined;
      const results = outcomes
        ? activations.map((activation, index) => record(activation, outcomes[index]))
        : await this.#receiveSingly(activations, copies, work, record);
      const actions = results.map((event) => event?.action);
      for (const event of results) if (event) events.push(event);
      if (!plan.flow) continue;
      const proposals = propose(states, activations, actions);
      if (showsState || context.debugging) {
        const entered = newStates(proposals, states);
        changing ||= entered.length > 0;
        if (context.debugging) context.shared.pauser.atStates(context.name, entered);
      }
      await this.#download(proposals, work);
    }
    if (changing && plan.download && showsState) {
      const committed = await this.readBack(passed.payload, work);
      if (committed) context.step(work, { type: 'committed', states: listStates(committed) });
    }
    return plan.flow ? events : [];
  }

  /** Asks the upload for the state, only so that it can be shown. The runtime has no other way to know it. */
  async readBack(payload: RealmValue, work: Work): Promise<States | undefined> {
    const { upload } = this.#plan;
    if (!upload) return undefined;
    const { value } = await work.carry(payload, upload.realm);
    work.running([upload]);
    const result = await upload.realm.filter([], value, upload, work);
    if (result.value !== undefined && result.value !== value) work.keep(upload.realm, result.value);
    if (result.error) return undefined;
    const states = readStates(result.states);
    this.#context.shared.tracer.saw(this.#context.name, states);
    return states;
  }

  #filter(input: RealmValue, work: Work): Promise<HookResult | undefined> {
    const { receiveHooks, upload } = this.#plan;
    if (receiveHooks.length > 0 || upload || !work.batch?.open)
      return runHooks(this.#context, work, receiveHooks, input, upload);
    // In a batch each message starts with this call, even when there is nothing for it to run.
    return input.realm.filter([], input.value, undefined, work).then(({ value }) => ({
      payload: work.keep(input.realm, value),
    }));
  }

  #skip(line: string, work: Work, step: Exclude<Incoming['input'], RealmValue>): void {
    const context = this.#context;
    context.step(work, step);
    if (step.type !== 'unreadable') return;
    context.shared.connection.counts.dropped++;
    context.warn('unreadable', `A message was dropped. ${step.reason}`, { peer: rawMessage(line).from });
  }

  /** Returns whether the message goes on. */
  #recordStates(work: Work, states: States, error: ErrorInfo | undefined): boolean {
    const context = this.#context;
    const { upload } = this.#plan;
    const faults = states.faults.length > 0 ? [...states.faults] : undefined;
    if (work.trace) {
      context.step(work, {
        type: 'state',
        gene: upload?.shape.id,
        states: listStates(states),
        faults,
        error,
      });
    }
    if (!upload) return true;
    context.count(upload);
    if (error) {
      context.failed(upload, error, 'the message was skipped');
      return false;
    }
    if (faults)
      context.failed(upload, { code: 'bad_state', message: faults.join(' ') }, 'a state was left out');
    context.shared.tracer.saw(context.name, states);
    if (context.debugging) {
      context.shared.pauser.atStates(
        context.name,
        listStates(states).flatMap(({ nodes }) => nodes),
      );
    }
    return true;
  }

  /** For receivers in several realms, or with a breakpoint between them. Each is recorded as it returns. */
  async #receiveSingly(
    activations: Activation<PlannedReceiver>[],
    copies: RealmValue[],
    work: Work,
    record: (activation: Activation<PlannedReceiver>, outcome?: ReceiverOutcome) => ReceiverEvent | undefined,
  ): Promise<(ReceiverEvent | undefined)[]> {
    const [home] = copies as [RealmValue];
    for (const { realm } of activations.map(({ receiver }) => receiver.gene)) {
      if (!copies.some((copy) => copy.realm === realm)) copies.push(await work.carry(home, realm));
    }
    const started = [];
    for (const activation of activations) {
      const { gene } = activation.receiver;
      const { value } = copies.find((copy) => copy.realm === gene.realm) ?? home;
      if (this.#context.debugging) await this.#beforeReceiver(gene, value, work);
      started.push(
        gene.realm.receive([gene], value, work).then(
          ([outcome]) => record(activation, outcome),
          (error) => record(activation, { type: 'error', error: errorInfo(error) }),
        ),
      );
    }
    return Promise.all(started);
  }

  /** A message that the receiver's schema rejects is no call of it, and so does not stop at its breakpoint. */
  async #beforeReceiver(gene: Gene<'receiver'>, value: Value, work: Work): Promise<void> {
    const { name, shared } = this.#context;
    const isRejected =
      shared.pauser.breaksAt(name, gene.shape.id) && (await gene.realm.accepts?.(gene, value)) === false;
    if (!isRejected || shared.pauser.paused) await this.#context.before(gene, work);
  }

  #recordOutcome(
    line: string,
    work: Work,
    states: States,
    { receiver, key }: Activation<PlannedReceiver>,
    outcome: ReceiverOutcome,
  ): ReceiverEvent | undefined {
    const context = this.#context;
    const { gene } = receiver;
    const event = outcome.type === 'event' ? outcome : undefined;
    const result =
      outcome.type === 'event' ? outcome.action : outcome.type === 'error' ? 'threw' : outcome.type;
    const reason = outcome.type === 'mismatch' ? outcome.reason : undefined;
    const error = outcome.type === 'error' ? outcome.error : undefined;
    if (outcome.type !== 'mismatch') context.count(gene);
    context.step(work, {
      type: 'receiver',
      gene: gene.shape.id,
      key,
      result,
      at: Date.now(),
      trigger: event?.trigger,
      reason,
      error,
    });
    if (error) context.failed(gene, error, 'it was skipped');
    if (context.shared.config.logger.log_decisions) {
      const state = listStates(states)
        .find((entry) => entry.key === key)
        ?.nodes.join();
      const peer = rawMessage(line).from;
      context.log.info(result, { route: gene.shape.route, peer, state, reason: event?.trigger ?? reason });
    }
    if (!event) return undefined;
    context.count(gene, event.action);
    const data = event.data === undefined ? undefined : work.keep(gene.realm, event.data);
    return { receiver, key, action: event.action, trigger: event.trigger, data };
  }

  async #download(proposals: Proposals, work: Work): Promise<void> {
    const context = this.#context;
    const { download } = this.#plan;
    // The download may change what it is given.
    const states = work.trace ? listProposals(proposals) : [];
    let error: ErrorInfo | undefined;
    if (download) {
      if (context.mayHold(work)) await context.before(download, work);
      context.count(download);
      work.running([download]);
      try {
        await download.realm.download(download, proposals, work);
      } catch (thrown) {
        error = errorInfo(thrown);
        context.failed(download, error, 'its proposals were not committed');
      }
    }
    context.step(work, { type: 'proposed', gene: download?.shape.id, states, error });
  }
}

/** The proposed nodes that their key is not in already. */
export function newStates(proposals: Proposals, { entries }: States): string[] {
  const beyond = (key: string | null, nodes: string[]) => {
    const current = nodes.length > 0 ? entries.find(([other]) => other === key)?.[1] : undefined;
    return nodes.filter((text) => !current?.some((node) => node.text === text));
  };
  return Array.isArray(proposals)
    ? beyond(null, proposals)
    : [...proposals].flatMap((pair) => beyond(...pair));
}

function whyUnhandled({ groups, upload }: StrandPlan, states: States): string {
  if (groups.length === 0) return 'It has no receivers.';
  if (!upload) return 'It has no upload, so it is in no state, and none of its routes is initial.';
  const names = [...new Set(listStates(states).flatMap(({ nodes }) => nodes))];
  if (names.length === 0) return 'Its upload reported no state for this message.';
  return `No route starts from ${names.slice(0, 10).join(' or ')}.`;
}
