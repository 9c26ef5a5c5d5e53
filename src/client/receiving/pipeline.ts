import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import type { Action } from '../../model/agents/shape.ts';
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
import type { FirstReceivers, Gene, Realm, ReceiverOutcome, Value } from '../strand.ts';
import { runHooks } from './hooks.ts';

/** What a receiver returned, on its way to the senders. */
export interface ReceiverEvent extends Activation<PlannedReceiver> {
  readonly action: Action;
  readonly trigger: string;
  readonly data: RealmValue | undefined;
}

const noStates = readStates(null);

/** Takes one message through a strand's hooks, upload, receivers and downloads. */
export class Pipeline {
  readonly #context: StrandContext;
  readonly #plan: StrandPlan;
  /** The realm of the first gene to see a message. */
  readonly #entry: Realm | undefined;
  readonly #beforeReceivers: (work: Work) => void;

  constructor(context: StrandContext, plan: StrandPlan, beforeReceivers: (work: Work) => void) {
    this.#beforeReceivers = beforeReceivers;
    this.#context = context;
    this.#plan = plan;
    this.#entry = (plan.receiveHooks[0] ?? plan.upload ?? plan.groups[0]?.[0]?.gene)?.realm;
  }

  /** `isLast` says that no other message is waiting, so the state that this one leaves is worth showing. */
  async handle(line: string, work: Work, isLast: boolean): Promise<ReceiverEvent[]> {
    const context = this.#context;
    const plan = this.#plan;
    const input = this.#decode(line, work);
    // A traced message takes every step by itself, so that its trail has the true order and times.
    const first = work.trace ? undefined : this.#firstReceivers;
    const passed = input && (await runHooks(context, work, plan.receiveHooks, input, plan.upload, first));
    if (!passed) return [];
    const states = plan.flow ? readStates(passed.states) : noStates;
    if (plan.flow && !this.#recordStates(work, states, passed.error)) return [];

    // Receivers in one realm share one mutable payload, so each realm gets a single copy.
    const copies = [passed.payload];
    const events: ReceiverEvent[] = [];
    let selected = false;
    let changing = false;
    for (const group of plan.groups) {
      const activations = plan.flow
        ? activate(group, states)
        : group.map((receiver) => ({ receiver, key: null }));
      if (activations.length === 0) continue;
      if (!selected) this.#beforeReceivers(work);
      const record = (activation: Activation<PlannedReceiver>, outcome: ReceiverOutcome = { type: 'none' }) =>
        this.#recordOutcome(line, work, states, activation, outcome);
      const { realm, value } = passed.payload;
      const genes = activations.map(({ receiver }) => receiver.gene);
      let outcomes = selected ? undefined : passed.outcomes;
      work.running(genes);
      if (!outcomes && !context.debugging && genes.every((gene) => gene.realm === realm)) {
        outcomes = await realm.receive(genes, value, work);
      }
      const results = outcomes
        ? activations.map((activation, index) => record(activation, outcomes[index]))
        : await this.#receiveSingly(activations, copies, work, record);
      selected = true;
      const actions = results.map((event) => event?.action);
      for (const event of results) if (event) events.push(event);
      if (!plan.flow) continue;
      const proposals = propose(states, activations, actions);
      if (context.shared.tracer.enabled || context.debugging) {
        const entered = newStates(proposals, states);
        changing ||= entered.length > 0;
        if (context.debugging) context.shared.pauser.atStates(context.name, entered);
      }
      await this.#download(proposals, work);
    }
    if (!selected && work.trace)
      context.step(work, { type: 'unhandled', reason: whyUnhandled(plan, states) });
    if (changing && plan.download && (work.trace || isLast)) {
      const committed = await this.readBack(passed.payload, work);
      if (committed) context.step(work, { type: 'committed', states: listStates(committed) });
    }
    return plan.flow ? events : [];
  }

  /** Asks the upload for the state, only so that it can be shown. The runtime has no other way to know it. */
  async readBack(payload: RealmValue, work: Work): Promise<States | undefined> {
    const { upload } = this.#plan;
    const { tracer, config } = this.#context.shared;
    if (!upload || !tracer.enabled || !config.debugger.read_back_states) return undefined;
    const { value } = await work.carry(payload, upload.realm);
    work.running([upload]);
    const result = await upload.realm.filter([], value, upload, work);
    if (result.value !== undefined && result.value !== value) work.keep(upload.realm, result.value);
    if (result.error) return undefined;
    const states = readStates(result.states);
    tracer.saw(this.#context.name, states);
    return states;
  }

  readonly #firstReceivers: FirstReceivers = (uploaded) => {
    const { flow, groups } = this.#plan;
    const states = readStates(uploaded);
    const selections = groups.map((group) => (flow ? activate(group, states).map((a) => a.receiver) : group));
    return selections.find((receivers) => receivers.length > 0)?.map(({ gene }) => gene) ?? [];
  };

  #decode(line: string, work: Work): RealmValue | undefined {
    const context = this.#context;
    const realm = this.#entry;
    if (!realm) {
      context.step(work, { type: 'unhandled', reason: whyUnhandled(this.#plan, noStates) });
      return undefined;
    }
    let reason = 'It is null.';
    try {
      const decoded = decodeLine(line);
      if (decoded !== null) return work.keep(realm, realm.fromLine(line, decoded));
    } catch (error) {
      reason = errorInfo(error).message;
    }
    context.shared.connection.counts.dropped++;
    context.step(work, { type: 'unreadable', reason });
    context.warn('unreadable', `A message was dropped. ${reason}`, { peer: rawMessage(line).from });
    return undefined;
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
      if (context.debugging) await context.before(download, work);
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
function newStates(proposals: Proposals, { entries }: States): string[] {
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
