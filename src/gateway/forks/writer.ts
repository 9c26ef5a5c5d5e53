import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { maskKeyForms } from '../../base/key-forms.ts';
import type { LlmMessage, LlmRequest } from '../../llm/index.ts';
import type { Ending, Entry, ForkChange, UtteranceEntry } from '../../model/loom/entries.ts';
import { addUsage, noUsage } from '../../model/loom/turns.ts';
import type { History, QuotedTurn } from '../../store/loom/index.ts';
import { maskStrings } from '../../store/loom/protect.ts';
import type { GatewayLoom } from '../options.ts';
import { Branch, type TurnFacts } from '../recording/branch.ts';
import { findPriorTurn, historiesOf } from '../recording/joining.ts';
import { type CallOutcome, factsOf, failureOf } from '../recording/model-call.ts';
import { draftCall, type ForkCall, sendCall } from './send.ts';

type Spent = Pick<UtteranceEntry, 'reply' | 'cost'>;

/** One conversation of a fork. */
interface Conversation {
  branch: Branch;
  path: Entry[];
  /** Its latest turn that the model finished. */
  answered?: UtteranceEntry;
  isBusy: boolean;
}

export interface ForkStart {
  agent: string;
  /** The entries that it shares with the original. */
  path: Entry[];
  /** Its first request, and the messages in it that the path does not hold. */
  request: LlmRequest;
  news: LlmMessage[];
  /** Left out when the path is already this fork's, and it goes on. */
  change?: ForkChange;
}

/**
 * Takes a fork's turns and writes them as one branch. They are left out of the loom's table of histories, so that
 * no call of a running agent is ever joined to them.
 */
export class ForkWriter {
  readonly #loom: GatewayLoom;
  readonly #mask: (text: string) => string;
  readonly #agent: string;
  readonly #main: Conversation;
  readonly #children: Conversation[] = [];
  readonly #histories: (History & { conversation: Conversation })[] = [];
  readonly #turns: Spent[] = [];
  readonly #inOrder = pLimit(1);

  /** Nothing is stored before `flush`. */
  constructor(loom: GatewayLoom, secrets: { mask(text: string): string }, start: ForkStart) {
    const { agent, path, request, news, change } = start;
    this.#loom = loom;
    this.#mask = secrets.mask;
    this.#agent = agent;
    this.#main = { branch: new Branch(path), path: [...path], isBusy: false };
    this.#main.branch.lead(agent, request, news, { fork: !!change, at: Date.now(), identity: { change } });
  }

  get entityId(): string {
    return this.#main.branch.entityId;
  }

  /** Whether the latest turn of any of its conversations has made calls that have had no results. */
  get awaitsResults(): boolean {
    return [this.#main, ...this.#children].some(({ path }) => path.at(-1)?.kind === 'utterance');
  }

  /** How its own conversation stands; undefined while that goes on. */
  get ending(): Ending | undefined {
    const last = this.#main.path.at(-1);
    return last?.kind === 'end' ? last.ending : undefined;
  }

  /** The totals of the turns that this writer has taken, the children's included. */
  totals() {
    const turns = this.#turns;
    const isPriced = turns.every(({ cost }) => cost !== undefined);
    return {
      entityId: this.entityId,
      leafId: this.#main.branch.lastId,
      turns: turns.length,
      usage: turns.map(({ reply }) => reply.usage).reduce(addUsage, noUsage),
      cost: isPriced ? turns.reduce((sum, { cost = 0 }) => sum + cost, 0) : undefined,
    };
  }

  /** Adds to its totals the turns that it caused, and that were taken elsewhere. */
  count(turns: Spent[]): void {
    this.#turns.push(...turns);
  }

  flush(): Promise<void> {
    return this.#inOrder(() => this.#store(this.#main));
  }

  /**
   * Takes one turn. With `news`, it is the next of the fork's own conversation. Otherwise it follows the reply that
   * it quotes, or begins a child, as the call of a sub-agent does.
   */
  async take(
    ask: ForkCall,
    news?: LlmMessage[],
    differences?: string[],
  ): Promise<CallOutcome & { turn: TurnFacts }> {
    const draft = draftCall(ask);
    const { call } = draft;
    const conversation = await this.#inOrder(() => this.#lead(ask.request, news, call.mask));
    const id = randomUUID();
    const tag = { entityId: conversation.branch.entityId, turnId: id, depth: 0 };
    let firstTokenMs: number | undefined;
    this.#loom.activity.hear({ ...tag, type: 'turn.start' });
    const outcome = await sendCall(ask, draft, (kind, text) => {
      firstTokenMs ??= Date.now() - call.at;
      this.#loom.activity.hear({ ...tag, type: 'delta', kind, text: call.mask(text) });
    });

    const turn = { id, at: call.at, call, retries: [], firstTokenMs };
    const facts = await factsOf({ turn, outcome, endedAt: Date.now() });
    const failure = failureOf(outcome);
    await this.#inOrder(async () => {
      const mask = (text: string) => maskKeyForms(this.#mask(call.mask(text)));
      conversation.branch.addTurn(facts, call, call.request, outcome.reply, { failure, mask, differences });
      await this.#store(conversation, call.mask);
      conversation.isBusy = false;
      if (failure) return;
      conversation.answered = conversation.path.findLast((entry) => entry.kind === 'utterance');
      for (const history of historiesOf(this.#agent, id, ask.request, outcome.reply))
        this.#histories.unshift({ ...history, conversation });
    });
    this.#turns.push(facts);
    return { ...outcome, turn: facts };
  }

  /** Ends the conversations whose last calls were the program's result. */
  conclude(): Promise<void> {
    return this.#inOrder(async () => {
      for (const conversation of [...this.#children, this.#main]) {
        conversation.branch.conclude();
        await this.#store(conversation);
      }
    });
  }

  /** Ends the fork, unless its last turn has already ended it in that way. */
  end(ending: Ending): Promise<void> {
    return this.#inOrder(async () => {
      if (this.ending?.status !== ending.status) this.#main.branch.end(ending);
      await this.#store(this.#main);
    });
  }

  async #lead(
    request: LlmRequest,
    given: LlmMessage[] | undefined,
    mask: (text: string) => string,
  ): Promise<Conversation> {
    const prior = given
      ? undefined
      : await findPriorTurn(async (key) => this.#quoted(key), this.#agent, request, undefined);
    const joined = prior?.open
      ? this.#histories.find(({ turn }) => turn === prior.turn)?.conversation
      : undefined;
    const conversation = given ? this.#main : (joined ?? this.#newChild(request));
    if (given || joined)
      conversation.branch.lead(this.#agent, request, given ?? request.messages.slice(prior?.newFrom), {
        fork: false,
        at: Date.now(),
      });
    conversation.isBusy = true;
    await this.#store(conversation, mask);
    return conversation;
  }

  #newChild(request: LlmRequest): Conversation {
    const { path: all, branch: main } = this.#main;
    const parent = all.findLastIndex(({ kind }) => kind === 'utterance' || kind === 'intent');
    const path = all.slice(0, parent + 1);
    const turn = path.at(-1) as Entry;
    const [only, second] = turn.kind === 'utterance' && turn.id === main.lastId ? turn.reply.calls : [];
    const origin = { turnId: turn.id, callId: only && !second ? only.id : '' };
    const conversation = { branch: new Branch(path), path, isBusy: false };
    conversation.branch.addChild(this.#agent, request, origin, Date.now());
    conversation.branch.lead(this.#agent, request, request.messages, { fork: false, at: Date.now() });
    this.#children.push(conversation);
    return conversation;
  }

  #quoted(key: string): QuotedTurn[] {
    return this.#histories
      .filter(({ hash }) => hash.startsWith(`${key}:`))
      .map(({ turn, fields, conversation: { branch, answered, isBusy } }) => {
        return {
          turn,
          fields,
          entityId: branch.entityId,
          lastId: turn,
          open: answered?.id === turn && !isBusy,
        };
      });
  }

  async #store(conversation: Conversation, mask = (text: string) => text): Promise<void> {
    const entries = conversation.branch.take();
    conversation.path.push(...entries);
    if (entries.length > 0) await this.#loom.journal.append(maskStrings(entries, { mask }));
  }
}
