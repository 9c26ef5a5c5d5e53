import { describeError } from '../../base/errors.ts';
import type { Json } from '../../base/json.ts';
import type { Identity, ToolChoice } from '../engine/cantrip.ts';
import type {
  AmendmentEntry,
  Call,
  Entry,
  FoldEntry,
  GateRecord,
  ObservationEntry,
  Presentation,
  Tool,
  UtteranceEntry,
} from './entries.ts';

export type Message =
  | { role: 'system' | 'user'; text: string; images?: string[] }
  | { role: 'assistant'; text?: string; calls: Call[]; sealed?: string }
  | { role: 'tool'; callId: string; text: string; isError: boolean; images?: string[] };

/** Everything that a model is sent. */
export interface Query {
  messages: readonly Message[];
  tools: Tool[];
  toolChoice: ToolChoice;
  identity: Identity;
}

export interface TurnPart {
  utterance: UtteranceEntry;
  observed?: ObservationEntry | AmendmentEntry;
}

/** An intent or a turn: the pieces that a fold takes whole, so that it never parts a call from its result. */
export type Part = ({ intent: string } | TurnPart) & { messages: Message[] };

export const interrupted =
  'Interrupted: the outcome of this call is unknown. It may or may not have taken effect.';

/** What the model sees of a thread. The engine and the loom view both build it here, an entry at a time. */
export class ModelContext {
  identity: Identity = {};
  presentation: Presentation = { tools: [], toolChoice: 'auto' };
  /** What has not been folded away, oldest first. */
  parts: Part[] = [];
  fold: FoldEntry | undefined;
  /** The latest intent, when a fold has passed it. The model must always see it. */
  #foldedIntent: Part | undefined;
  #lastTurn: (Part & TurnPart) | undefined;
  /** The messages of the first `#settledParts`, kept so that a turn costs the same however many precede it. */
  #settled: Message[] = [];
  #settledParts = 0;
  #settledChars = 0;

  constructor(path: Iterable<Entry> = []) {
    for (const entry of path) this.add(entry);
  }

  add(entry: Entry): void {
    switch (entry.kind) {
      case 'identity':
        this.identity = entry.identity;
        if (entry.origin.type !== 'fork') this.#keep([], undefined, undefined);
        break;
      case 'intent':
        this.presentation = entry.presentation ?? this.presentation;
        if (entry.text !== undefined)
          this.parts.push({
            intent: entry.text,
            messages: [{ role: 'user', text: entry.text, ...withImages(entry.images) }],
          });
        break;
      case 'utterance':
        if (entry.reply.stop !== 'aborted') this.#addTurn(entry);
        break;
      case 'observation':
      case 'amendment':
        if (this.#lastTurn?.utterance.id !== entry.turnId) break;
        this.#lastTurn.observed = entry;
        this.#lastTurn.messages = messagesOf(this.#lastTurn, true);
        break;
      case 'fold':
        this.#applyFold(entry);
        break;
    }
  }

  query(): Query {
    const { tools, toolChoice } = this.presentation;
    const messages = this.#head().concat(this.#settled, this.#tail());
    return { messages, tools, toolChoice, identity: this.identity };
  }

  /** `charsIn` of the query's messages, without going through them all. */
  get chars(): number {
    return charsIn(this.#head()) + this.#settledChars + charsIn(this.#tail());
  }

  #head(): Message[] {
    const { text } = this.presentation;
    const head: Message[] = [];
    if (this.identity.system) head.push({ role: 'system', text: this.identity.system });
    if (text) head.push({ role: 'system', text });
    if (this.#foldedIntent) head.push(...this.#foldedIntent.messages);
    if (this.fold) head.push({ role: 'user', text: this.fold.summary });
    return head;
  }

  #tail(): Message[] {
    return this.parts.slice(this.#settledParts).flatMap((part) => part.messages);
  }

  #addTurn(utterance: UtteranceEntry): void {
    const previous = this.#lastTurn;
    if (previous?.observed && hasEphemeral(previous.observed))
      previous.messages = messagesOf(previous, false);
    const tail = this.#tail();
    for (const message of tail) this.#settled.push(message);
    this.#settledChars += charsIn(tail);
    this.#settledParts = this.parts.length;
    this.#lastTurn = { utterance, messages: messagesOf({ utterance }, true) };
    this.parts.push(this.#lastTurn);
  }

  #applyFold(fold: FoldEntry): void {
    const cut =
      this.parts.findIndex((part) => 'utterance' in part && part.utterance.id === fold.throughTurnId) + 1;
    const latest = this.parts.findLastIndex((part) => 'intent' in part);
    const intent = latest >= cut ? undefined : (this.parts[latest] ?? this.#foldedIntent);
    this.#keep(this.parts.slice(cut), fold, intent);
  }

  #keep(parts: Part[], fold: FoldEntry | undefined, foldedIntent: Part | undefined): void {
    this.parts = parts;
    this.fold = fold;
    this.#foldedIntent = foldedIntent;
    this.#lastTurn = parts.findLast((part) => 'utterance' in part);
    this.#settled = [];
    this.#settledParts = 0;
    this.#settledChars = 0;
  }
}

/** Exactly what the model was sent for the utterance that ends `path`. */
export function sentFor(path: readonly Entry[]): Query {
  return new ModelContext(path.slice(0, -1)).query();
}

/** A screenshot takes about a thousand tokens of a model's window. */
const CHARS_PER_IMAGE = 4000;

/** The most images that go to the model with one result. Code can take a screenshot in a loop. */
const MAX_IMAGES_SHOWN = 10;

const withImages = (images: string[] = []) => (images.length > 0 ? { images } : {});

/** The length of the messages, with an allowance for what frames each. */
export function charsIn(messages: readonly Message[]): number {
  let chars = 0;
  for (const message of messages) {
    chars += 16 + (message.text?.length ?? 0);
    if (message.role === 'assistant') for (const call of message.calls) chars += 32 + call.args.length;
    else chars += CHARS_PER_IMAGE * (message.images?.length ?? 0);
  }
  return chars;
}

export function textOf(value: Json | undefined): string {
  return typeof value === 'string' ? value : JSON.stringify(value ?? null);
}

/** A gate's result as the model reads it. */
export function describeRecord({
  value,
  error,
  json,
  shown,
}: Pick<GateRecord, 'value' | 'error' | 'json' | 'shown'>): string {
  const result = error ? `Error: ${describeError(error)}` : (json ?? textOf(value));
  return shown?.text ? `${shown.text}\n${result}` : result;
}

function hasEphemeral({ gates, outputs }: ObservationEntry | AmendmentEntry): boolean {
  return [...gates, ...(outputs ?? [])].some((result) => result.ephemeral);
}

function messagesOf({ utterance, observed }: TurnPart, fresh: boolean): Message[] {
  const { text, calls, sealed } = utterance.reply;
  const results = calls.map(({ id: callId, gate }): Message => {
    const record = observed?.gates.find(({ id }) => id === callId);
    const result =
      observed?.outputs?.find((output) => output.callId === callId) ??
      (record && { text: describeRecord(record), isError: !!record.error, ephemeral: record.ephemeral });
    if (!result) return { role: 'tool', callId, text: interrupted, isError: true };
    const faded = result.ephemeral && !fresh;
    const shown = faded
      ? `[${result.text.length} characters, no longer shown. Call ${gate} again to see them.]`
      : result.text;
    // The calls that a piece of code made have its id as their prefix.
    const made = faded
      ? []
      : (observed?.gates ?? []).filter(({ id }) => id === callId || id.startsWith(`${callId}.`));
    const images = made.flatMap((each) => each.shown?.images ?? []).slice(-MAX_IMAGES_SHOWN);
    return { role: 'tool', callId, text: shown, isError: result.isError, ...withImages(images) };
  });
  if (observed?.nudge) results.push({ role: 'user', text: observed.nudge });
  return [{ role: 'assistant', text, calls, sealed }, ...results];
}
