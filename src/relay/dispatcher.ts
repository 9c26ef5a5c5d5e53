import { BoundedMap } from '../base/bounded-map.ts';
import { type ErrorInfo, errorInfo } from '../base/errors.ts';
import { Listeners } from '../base/node/feed.ts';
import { didYouMean } from '../base/suggest.ts';
import { agentOfInstance } from '../model/agents/agent.ts';
import {
  type Answerer,
  type Ask,
  type AskingMessage,
  askingLine,
  isNamed,
  OWN_INSTANCE,
  type Presence,
  RELAY_ADDRESS,
} from '../model/asking/wire.ts';

interface Member extends Answerer {
  /** The address of its connection, or the id of the relay in the cluster that it is on. */
  home: string;
  remote: boolean;
  draining: boolean;
  /** How many open asks it is working on, as far as this relay knows. */
  load: number;
}

interface OpenAsk {
  ask: Ask;
  /** The asker's address. */
  address: string;
  /** Missing while the ask waits for an agent that is starting. */
  member?: Member;
  /** Relays the ask. It is cleared once it has been called. */
  deliver?: Deliver;
}

/** Relays a line under its sender's address: the line as it was sent, or `replacement`. Throws if it is too long. */
export type Deliver = (replacement?: string) => void;

const DRAINING: ErrorInfo = {
  code: 'draining',
  message: 'The team is stopping, and takes no new request.',
  retry: 'yes',
};
const MOST_OPEN_ASKS = 100_000;
const REMEMBERED = 10_000;

/**
 * The relay's part in asking. It knows who answers and which asks are open, so it gives each ask to one instance,
 * and says at once when nobody is there or when either side has gone.
 */
export class Dispatcher {
  /** Emits when an answerer comes, goes or begins to drain. */
  readonly changes = new Listeners();
  /** Emits each ask and reply that the peers get, with its sender's address. */
  readonly messages = new Listeners<[AskingMessage, string]>();
  /** Emits when `openCount` may have changed. */
  readonly openChanges = new Listeners();
  /** Cleared where answers can come from peers that this relay does not know, so that it reports nobody as missing. */
  knowsEveryone = true;
  /** Cleared when the host begins to drain. */
  takesRequests = true;

  readonly #send: (address: string, line: string) => void;
  readonly #members = new Map<string, Member>();
  readonly #open = new Map<string, OpenAsk>();
  /** This relay's answerers that have left lately. Another relay may have given one an ask before it knew. */
  readonly #departed = new BoundedMap<string, Member>(REMEMBERED);
  readonly #starting = new Set<{ name: string }>();
  /** The instance that has each conversation. */
  readonly #conversations = new BoundedMap<string, Member>(REMEMBERED);

  constructor(send: (address: string, line: string) => void) {
    this.#send = send;
  }

  /** The instances that take new asks. `address` is set for the peers of this relay. */
  answerers(): (Answerer & { address?: string })[] {
    return this.#available().map(({ name, instance, aliases, home, remote }) => ({
      name,
      instance,
      aliases,
      address: remote ? undefined : home,
    }));
  }

  get openCount(): number {
    return this.#open.size;
  }

  /** The agents that wait on this instance's work for this request, directly or through nested asks. */
  askersOf(name: string, request: string): string[] {
    const askers: string[] = [];
    const chain = new Set(
      this.#open.values().filter(({ ask, member }) => ask.request === request && member?.name === name),
    );
    for (const { ask } of chain) {
      const parent = this.#open.get(ask.parent ?? '');
      if (parent) chain.add(parent);
      if (ask.from) askers.push(ask.from);
    }
    return askers;
  }

  /** Ends every open ask: its asker gets this error, and its work is cancelled. */
  failAll(error: ErrorInfo): void {
    for (const open of [...this.#open.values()]) {
      const { id, request, to } = open.ask;
      this.#fail(open, error);
      this.#conclude(open, { kind: 'conclave.cancel', to, reason: 'cancelled', id, request });
    }
  }

  /** Has asks for this name wait, and not fail, until the returned function is called. */
  expect(name: string): () => void {
    const expected = { name };
    this.#starting.add(expected);
    return () => {
      if (this.#starting.delete(expected)) this.#reconsider();
    };
  }

  notePresence(address: string, presence: Presence): void {
    const known = this.#members.get(presence.instance);
    if (known && known.home !== address) return;
    if (presence.kind === 'conclave.answering') this.#add(presence, address, false);
    else if (known) known.draining = true;
    this.#changed();
  }

  /** Says who takes asks on another relay of the cluster. That relay reports on the asks that they have in hand. */
  setRemote(relay: string, answerers: Answerer[]): void {
    for (const member of this.#members.values()) if (member.home === relay) member.draining = true;
    for (const answerer of answerers) this.#add(answerer, relay, true);
    for (const [instance, { home, draining, load }] of this.#members) {
      if (home === relay && draining && load === 0) this.#members.delete(instance);
    }
    this.#changed();
  }

  /** A peer has disconnected, or another relay of the cluster is gone. */
  left(home: string): void {
    const gone = [...this.#members.values()].filter((member) => member.home === home);
    for (const member of gone) {
      this.#members.delete(member.instance);
      if (!member.remote) this.#departed.set(member.instance, member);
    }
    for (const open of [...this.#open.values()]) {
      const { ask, member, address } = open;
      const { id, request, to } = ask;
      if (member?.home === home) this.#fail(open, goneError(member));
      else if (address === home) {
        this.#conclude(open, { kind: 'conclave.cancel', to, reason: 'asker_gone', id, request });
      }
    }
    if (gone.length > 0) this.#changed();
  }

  /** Takes a message of this relay's own peers, and calls `deliver` now or later. */
  route(address: string, message: AskingMessage, deliver: Deliver): void {
    const open = this.#open.get(message.id);
    if (message.kind === 'conclave.ask' && !open && message.instance !== OWN_INSTANCE) {
      const arrived = { ask: message, address, deliver };
      // An ask with a parent is part of a request that was taken already.
      if (!this.takesRequests && message.parent === undefined) this.#fail(arrived, DRAINING);
      else this.#assign(arrived);
      return;
    }
    // An ask that is cancelled while it waits still goes out first, so that the history has both.
    if (open && message.kind === 'conclave.cancel') this.#deliver(open);
    deliver();
    this.observe(address, message);
  }

  /** Takes note of a message that the peers have got, such as one from another relay. */
  observe(address: string, message: AskingMessage): void {
    const open = this.#open.get(message.id);
    if (message.kind === 'conclave.ask') {
      const member = this.#members.get(message.instance ?? '');
      const departed = this.#departed.get(message.instance ?? '');
      if (!open && member && !member.remote) this.#track({ ask: message, address }, member);
      else if (!open && !member && departed) this.#fail({ ask: message, address }, goneError(departed));
    } else if (open && message.kind !== 'conclave.text' && message.kind !== 'conclave.offer')
      this.#close(open);
    this.messages.emit(message, address);
  }

  /** Looks again for someone to take the asks that wait for an agent to start. */
  #reconsider(): void {
    for (const open of [...this.#open.values()]) if (!open.member) this.#assign(open);
  }

  #assign(open: OpenAsk): void {
    const { ask } = open;
    if (this.#open.size >= MOST_OPEN_ASKS && !this.#open.has(ask.id)) {
      this.#fail(open, { code: 'busy', message: `The relay has ${MOST_OPEN_ASKS} open asks.`, retry: 'yes' });
      return;
    }
    const member = this.#choose(open);
    if (member) {
      this.#track(open, member);
      this.#deliver(open, member.instance);
    } else if (!this.knowsEveryone) {
      this.#close(open);
      this.#deliver(open);
    } else if (this.#isStarting(ask.to)) this.#track(open);
    else this.#fail(open, this.#nobodyError(ask.to));
  }

  #choose({ ask: { to, instance = '', conversation }, address }: OpenAsk): Member | undefined {
    // An unknown instance belongs to an earlier run of the agent: the message is an old one, sent again.
    const chosen = this.#members.get(instance);
    if (chosen) return chosen;
    // No peer gets its own lines back.
    const available = this.#available().filter(({ home }) => home !== address);
    let candidates = available.filter(({ name }) => isNamed(name, to));
    if (candidates.length === 0 && !this.#isStarting(to))
      candidates = available.filter(({ aliases }) => aliases?.some((alias) => isNamed(alias, to)));
    const [idlest] = candidates.sort((a, b) => a.load - b.load || Number(a.remote) - Number(b.remote));
    if (!idlest || conversation === undefined) return idlest;

    const key = `${to.toLowerCase()}\n${conversation}`;
    const last = this.#conversations.get(key);
    // An instance that has been started again has a new id, and may have kept its history on disk.
    const isSuccessor = ({ name, remote }: Member) => name === last?.name && remote === last.remote;
    const member = candidates.find((each) => each === last) ?? candidates.find(isSuccessor) ?? idlest;
    this.#conversations.set(key, member);
    return member;
  }

  #deliver(open: OpenAsk, instance = open.ask.instance): void {
    const { ask, address, deliver } = open;
    if (!deliver) return;
    open.deliver = undefined;
    try {
      deliver(instance === ask.instance ? undefined : askingLine({ ...ask, instance }));
      this.messages.emit({ ...ask, instance }, address);
    } catch (error) {
      this.#fail(open, errorInfo(error));
    }
  }

  #fail(open: OpenAsk, error: ErrorInfo): void {
    const { id, request, from } = open.ask;
    this.#conclude(open, { kind: 'conclave.error', to: from, error, id, request });
  }

  #conclude(open: OpenAsk, ending: AskingMessage): void {
    this.#close(open);
    this.#deliver(open);
    // It is not sent at once, since the hub may be in the middle of relaying the ask or of dropping a peer.
    queueMicrotask(() => {
      try {
        this.#send(RELAY_ADDRESS, askingLine(ending));
      } catch {
        // The relay's limit on a line is too low even for this, and the asker's timeout ends the ask.
      }
    });
  }

  #track(open: OpenAsk, member?: Member): void {
    open.member = member;
    if (member) member.load++;
    this.#open.set(open.ask.id, open);
    this.openChanges.emit();
  }

  #close({ ask, member }: OpenAsk): void {
    if (!this.#open.delete(ask.id)) return;
    if (member) member.load--;
    this.openChanges.emit();
  }

  #add({ name, instance, aliases }: Answerer, home: string, remote: boolean): void {
    const member = this.#members.get(instance) ?? { load: 0 };
    this.#members.set(
      instance,
      Object.assign(member, { name, instance, aliases, home, remote, draining: false }),
    );
  }

  #isStarting(to: string): boolean {
    return this.#starting.values().some(({ name }) => isNamed(name, to));
  }

  #available(): Member[] {
    return [...this.#members.values()].filter(({ draining }) => !draining);
  }

  #changed(): void {
    this.#reconsider();
    this.changes.emit();
  }

  #nobodyError(to: string): ErrorInfo {
    const names = [...new Set(this.#available().map(({ name }) => agentOfInstance(name)))];
    const others = names.length > 0 ? ` These answer now: ${names.slice(0, 10).join(', ')}.` : '';
    return {
      code: 'no_answerer',
      message: `No agent called ${to} is answering.`,
      hint: didYouMean(to, names) ?? `Start it, and check that it has an answer handler.${others}`,
    };
  }
}

function goneError({ name }: Member): ErrorInfo {
  const message = `${name} left the relay before it had answered.`;
  return { code: 'answerer_gone', message, hint: 'Its output may say why.', retry: 'yes' };
}
