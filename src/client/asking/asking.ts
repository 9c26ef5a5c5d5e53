import { ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { parseExact } from '../../base/exact-json.ts';
import { Asker, type AskOptions, type AskOrigin, newId } from '../../model/asking/asker.ts';
import {
  ASKING_MARK,
  type Ask,
  type AskingMessage,
  askingLine,
  envelopeOf,
  isNamed,
  OWN_INSTANCE,
  readAsking,
  readPresence,
} from '../../model/asking/wire.ts';
import { readPayload, readRelayed } from '../../model/messages/payload.ts';
import { relayLine } from '../../protocol/framing.ts';
import type { RunningStrand } from '../runtime/running-strand.ts';
import type { SharedServices, StrandContext } from '../runtime/strand-context.ts';
import type { Work } from '../runtime/work.ts';
import { checkLength, reportSender } from '../senders/outgoing.ts';
import { Answers } from './answers.ts';

/** Agents that ask each other in a circle are stopped at this depth. */
const DEEPEST = 16;
const LONGEST_PARENT_ID = 140;
/** The relay adds the answerer's instance to an ask. */
const INSTANCE_BYTES = 64;

export interface AskingOptions {
  /** The name of this instance of the agent, and the one that its code gives it. */
  name: string;
  codeName: string;
  offRelay: boolean;
  /** Called when an ask has begun to wait. */
  onAsk(): void;
}

/** An agent's part in asking: its own asks, and the lines that it exchanges for them and for its answers. */
export class Asking {
  readonly answers: Answers;

  readonly #shared: SharedServices;
  readonly #options: AskingOptions;
  readonly #asker = new Asker((message) => this.#write(message, this.#asking));
  /** The work whose ask is being written. */
  #asking: Work | undefined;
  /** Each connection has its own id, so that the relay cannot confuse it with an old one that it has yet to drop. */
  #instance: string | undefined;
  #draining = false;

  constructor(shared: SharedServices, strands: RunningStrand[], options: AskingOptions) {
    this.#shared = shared;
    this.#options = options;
    this.answers = new Answers(strands, options.name, (message, work) => this.#write(message, work));
  }

  /** Whether an ask awaits its answer, which the agent can only get by reading on. */
  get waiting(): boolean {
    return this.#asker.waiting > 0;
  }

  /** Resolves with the answer's envelope. `work` is that of the gene that asks, if a gene does. */
  async ask(
    context: StrandContext,
    to: string,
    envelope: string,
    options: AskOptions,
    work: Work | undefined,
  ): Promise<string> {
    const asked = work?.asked;
    const signals = [options.signal, asked?.cancelled].filter((signal) => signal !== undefined);
    const settings = {
      ...options,
      signal: signals.length > 1 ? AbortSignal.any(signals) : signals[0],
      timeoutMs: options.timeoutMs ?? asked?.timeoutMs,
    };
    const [gene, since] = [work?.geneLabel ?? '', Date.now()];
    const record = (error?: ErrorInfo) =>
      work && context.step(work, { type: 'asked', gene, to: String(to), ms: Date.now() - since, error });
    try {
      const origin = this.#originOf(String(to), work);
      this.#asking = work;
      const { answer } = this.#asker.ask(to, readPayload(envelope, parseExact), settings, origin);
      this.#asking = undefined;
      this.#options.onAsk();
      const { payload } = await answer;
      record();
      return envelopeOf(payload);
    } catch (error) {
      record(errorInfo(error));
      throw error;
    }
  }

  /** Returns whether the line was part of asking, which no receiver sees. */
  takes(line: string): boolean {
    const sent = line.includes(ASKING_MARK) ? readRelayed(line) : undefined;
    if (!sent) return false;
    const message = readAsking(sent.content);
    if (message) this.#receive(message, sent.address, line);
    return message !== undefined || readPresence(sent.content) !== undefined;
  }

  onConnected(): void {
    if (!this.answers.any || this.#draining) return;
    const { name, codeName } = this.#options;
    const aliases = [...new Set([codeName, ...this.answers.parents])].filter(
      (alias) => !isNamed(name, alias),
    );
    this.#instance = newId();
    this.#shared.connection.tellRelay(
      askingLine({ kind: 'conclave.answering', name, instance: this.#instance, aliases }),
    );
  }

  /** The relay has ended every ask that this connection took part in. */
  onDisconnected(): void {
    this.#instance = undefined;
    const message = 'The connection to the relay was lost.';
    this.#asker.failAll({ code: 'disconnected', message, retry: 'yes' });
    this.answers.failAll({ code: 'answerer_gone', message, retry: 'yes' });
  }

  /** Has the relay give new asks to others. Those that are already on their way are still answered. */
  drain(): void {
    const instance = this.#instance;
    if (instance && !this.#draining)
      this.#shared.connection.tellRelay(askingLine({ kind: 'conclave.draining', instance }));
    this.#draining = true;
  }

  close(): void {
    this.#asker.failAll({ code: 'aborted', message: 'The agent has stopped.' });
  }

  #originOf(to: string, work: Work | undefined): AskOrigin {
    const { name, offRelay } = this.#options;
    // A relay sends no line back to its sender, and a merge's strands should find each other before their parents.
    const isOwn = this.answers.any && [name, ...this.answers.parents].some((own) => isNamed(own, to));
    if (offRelay && !isOwn) {
      throw new ConclaveError('off_relay', `${to} cannot be asked: ${name} was started off the relay.`, {
        hint: `Start ${name}, and then fork or resume the thread.`,
      });
    }
    const origin = { from: name, request: work?.request, instance: isOwn ? OWN_INSTANCE : undefined };
    const asked = work?.asked;
    if (!asked) return origin;
    if (asked.id.split('.').length > DEEPEST) {
      throw new ConclaveError('too_deep', `${to} was not asked: asks are nested ${DEEPEST} deep.`, {
        hint: 'Look for agents that ask each other in a circle.',
      });
    }
    // Numbered ids come out the same in a replay.
    const id = asked.id.length > LONGEST_PARENT_ID ? newId() : `${asked.id}.${++asked.children}`;
    return { ...origin, id, parent: asked.id };
  }

  #receive(message: AskingMessage, address: string, line: string): void {
    if (message.kind === 'conclave.cancel') this.answers.cancel(message);
    else if (message.kind !== 'conclave.ask') this.#asker.receive(message, address);
    else if (!message.instance) this.#offer(message);
    else if (message.instance === this.#instance) this.answers.start(message, address, line);
  }

  /** Only a relay that is not Conclave's passes on an ask with no instance, while somebody could take it. */
  #offer({ id, request, to, from }: Ask): void {
    const [{ name }, instance] = [this.#options, this.#instance];
    if (instance && !this.#draining && isNamed(name, to))
      this.#write({ kind: 'conclave.offer', from: name, to: from, id, request, instance });
  }

  /** Throws for a message that the relay would refuse. */
  #write(message: AskingMessage, work?: Work): void {
    const { connection, tracer, link } = this.#shared;
    const line = askingLine(message);
    const isAsk = message.kind === 'conclave.ask';
    checkLength(line, connection.address, isAsk ? 'the ask' : 'the answer', isAsk ? INSTANCE_BYTES : 0);
    if (!this.#options.offRelay) {
      reportSender(link, line, isAsk && !work?.driven ? 'loop' : 'event');
      if (work)
        tracer.add(work.traces, { type: 'sent', gene: work.geneLabel, at: Date.now(), content: line });
      connection.write(line);
    }
    if (message.kind === 'conclave.ask' && message.instance === OWN_INSTANCE)
      this.answers.start(message, connection.address, relayLine(connection.address, line));
    // Both ends of an ask may be here. Each ignores what is about an ask that it does not have.
    else if (message.kind === 'conclave.cancel') this.answers.cancel(message);
    else this.#asker.receive(message, connection.address);
  }
}
