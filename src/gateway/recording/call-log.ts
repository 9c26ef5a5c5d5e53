import { z } from 'zod';
import { isExactNumber } from '../../base/exact-json.ts';
import { Json } from '../../base/json.ts';
import { fieldsOf, isFields, jsonIn } from '../../llm/fields.ts';
import { type DialectName, dialects, type Fields, type LlmReply, type LlmRequest } from '../../llm/index.ts';
import type { Entry, UtteranceEntry } from '../../model/loom/entries.ts';
import { applyTextPatch, closestText, makePatch, wordsOf } from './text-patch.ts';

/** Where a call went. The first release kept only its dialect. */
export interface CallRoute {
  dialect: DialectName;
  /** Without the query, which may hold a key. */
  path?: string;
  /** The base address that the agent's library had. */
  address?: string;
  /** Of a call that a span reported: its server as `host:port`, when the span named that. */
  server?: string;
  /** Set when it was made with the default provider's key. */
  borrowed?: boolean;
}

/** A recorded call, whole. */
export interface LoggedCall {
  route: CallRoute;
  body: Fields;
  /** What the reply held beyond the fields of its turn, such as signatures and the provider's id for it. */
  reply: Partial<LlmReply>;
}

const Run = z.tuple([z.number().int().nonnegative(), z.number().int().nonnegative()]);

/**
 * A turn's `request`: its call, less all that the entries before it on its path hold. In a packed value, the
 * string `@7` is the eighth text of the path, `@#1.0` is a number as it was spelt, and `@@` is a plain `@`.
 */
const StoredCall = z.object({
  version: z.literal(2),
  /** Texts that are new to the path. A pair is the index of an earlier text, and a patch to it. */
  texts: z
    .array(z.union([z.string(), z.tuple([z.number(), z.array(z.union([z.string(), Run]))])]))
    .optional(),
  /** The history: runs of the items of the call before, and packed items, each in a list of one. */
  items: z.array(z.union([Run, z.tuple([Json])])).optional(),
  /** The other fields that changed: a packed value in a list of one, the index of an earlier value, or null for none. */
  fields: z.record(z.string(), z.union([z.tuple([Json]), z.number(), z.null()])).optional(),
  route: Json.optional(),
  reply: Json.optional(),
});
type StoredCall = z.infer<typeof StoredCall>;

/** The first release's form: `shared` items of the request before, then `added`. `fields` is left out when unchanged. */
const FirstStoredCall = z.object({
  list: z.string(),
  shared: z.number(),
  added: z.array(Json),
  fields: z.record(z.string(), Json).optional(),
});

/** A shorter text takes about as much room to point at as to repeat. */
const SHORTEST_SHARED = 24;
const SHORTEST_PATCHED = 200;
/** How many of the latest texts, and of the latest that requests brought, a new text is compared with. */
const LATEST_TEXTS = 4;
const LATEST_PROMPTS = 32;

/**
 * Follows a path through the loom, an entry at a time, and so gives each recorded call back whole. Every call
 * repeats its history, its system prompt and its tools, and storing them whole would grow by the square of the turns.
 */
export class CallLog {
  /** The call of the latest turn; undefined when the engine took that turn. */
  call: LoggedCall | undefined;

  /** Which strings join this list must never depend on what they say, since masking changes that. */
  readonly #texts: string[] = [];
  readonly #textIndexes = new Map<string, number>();
  readonly #prompts: number[] = [];
  readonly #values: unknown[] = [];
  readonly #valueIndexes = new Map<string, number>();
  readonly #spellings = new WeakMap<object, string>();
  #items: unknown[] = [];
  #fields: Fields = {};
  #route: CallRoute = { dialect: 'chat-completions' };

  constructor(path: Iterable<Entry> = []) {
    for (const entry of path) this.add(entry);
  }

  add(entry: Entry): void {
    if (entry.kind === 'identity') this.#prompts.push(this.#texts.length);
    for (const text of textsOf(entry)) this.#keep(text);
    if (entry.kind !== 'utterance') return;
    const { data: stored } = StoredCall.safeParse(entry.request);
    this.call = stored ? this.#unpackCall(stored) : this.#readFirstForm(entry.request);
  }

  /** The `request` for `turn`, which is the next entry to be added. `mask` is what the store will do to its texts. */
  pack(
    turn: Pick<UtteranceEntry, 'kind' | 'reply' | 'details'>,
    call: LoggedCall,
    mask: (text: string) => string,
  ): Json {
    const own = textsOf(turn);
    const known = new Map(own.map((text, n) => [text, this.#texts.length + n]));
    const texts: NonNullable<StoredCall['texts']> = [];
    const packText = (text: string): string => {
      if (text.length < SHORTEST_SHARED) return text.startsWith('@') ? `@${text}` : text;
      let index = this.#textIndexes.get(text) ?? known.get(text);
      if (index === undefined) {
        index = this.#texts.length + own.length + texts.length;
        known.set(text, index);
        texts.push(this.#patched(text, mask) ?? text);
      }
      return `@${index}`;
    };
    const packed = (value: unknown) =>
      mapLeaves(value, (leaf) => {
        if (isExactNumber(leaf)) return `@#${leaf.rawJSON}`;
        return typeof leaf === 'string' ? packText(leaf) : leaf;
      }) as Json;

    const { historyField } = dialects[call.route.dialect];
    const { [historyField]: history, ...others } = call.body;
    const items = Array.isArray(history) ? this.#packItems(history, packed) : undefined;
    const fields = this.#packFields(items ? others : call.body, packed);
    const sameRoute = this.call && JSON.stringify(call.route) === JSON.stringify(this.#route);
    const reply = Object.values(call.reply).some((value) => value !== undefined)
      ? packed(call.reply)
      : undefined;
    const stored: StoredCall = {
      version: 2,
      texts: texts.length > 0 ? texts : undefined,
      items,
      fields: Object.keys(fields).length > 0 ? fields : undefined,
      route: sameRoute ? undefined : { ...call.route },
      reply,
    };
    return JSON.parse(JSON.stringify(stored));
  }

  #packItems(history: unknown[], packed: (value: unknown) => Json): StoredCall['items'] {
    const earlier = this.#items.map((item) => this.#spell(item));
    const places = new Map(earlier.map((spelling, place) => [spelling, place] as const).reverse());
    const items: NonNullable<StoredCall['items']> = [];
    for (const item of history) {
      const spelling = JSON.stringify(item);
      const last = items.at(-1);
      const place = places.get(spelling);
      if (last?.length === 2 && earlier[last[0] + last[1]] === spelling) last[1]++;
      else items.push(place === undefined ? [packed(item)] : [place, 1]);
    }
    return items;
  }

  #packFields(fields: Fields, packed: (value: unknown) => Json): NonNullable<StoredCall['fields']> {
    const names = [...new Set([...Object.keys(fields), ...Object.keys(this.#fields)])];
    return Object.fromEntries(
      names.flatMap((name): [string, [Json] | number | null][] => {
        if (!Object.hasOwn(fields, name)) return [[name, null]];
        const spelling = JSON.stringify(fields[name]);
        if (spelling === this.#spell(this.#fields[name])) return [];
        return [[name, this.#valueIndexes.get(spelling) ?? [packed(fields[name])]]];
      }),
    );
  }

  #patched(text: string, mask: (text: string) => string) {
    if (text.length < SHORTEST_PATCHED) return undefined;
    const latest = Array.from({ length: LATEST_TEXTS }, (_, n) => this.#texts.length - LATEST_TEXTS + n);
    const indexes = [...latest, ...this.#prompts.slice(-LATEST_PROMPTS)];
    const index =
      indexes[
        closestText(
          text,
          indexes.map((each) => this.#texts[each] ?? ''),
        ) ?? -1
      ] ?? -1;
    const earlier = this.#texts[index];
    // A secret of several words could be cut in two and so escape masking, and masking it would shift the rest.
    const isSafe = (each: string) => wordsOf(mask(each)).length === wordsOf(each).length;
    if (earlier === undefined || !isSafe(text) || !isSafe(earlier)) return undefined;
    const patch = makePatch(earlier, text);
    return JSON.stringify(patch).length < text.length
      ? ([index, patch] as [number, typeof patch])
      : undefined;
  }

  #unpackCall({ texts = [], items, fields = {}, route, reply }: StoredCall): LoggedCall {
    for (const text of texts) {
      const whole = typeof text === 'string' ? text : applyTextPatch(this.#texts[text[0]] ?? '', text[1]);
      if (whole.length >= SHORTEST_PATCHED) this.#prompts.push(this.#texts.length);
      this.#keep(whole);
    }
    const unpacked = (value: unknown) =>
      mapLeaves(value, (leaf) => {
        if (typeof leaf !== 'string' || !leaf.startsWith('@')) return leaf;
        if (leaf[1] === '#') return jsonIn(leaf.slice(2)) ?? leaf.slice(2);
        return leaf[1] === '@' ? leaf.slice(1) : (this.#texts[Number(leaf.slice(1))] ?? leaf);
      });

    this.#items = (items ?? []).flatMap((item) =>
      item.length === 2 ? this.#items.slice(item[0], item[0] + item[1]) : [unpacked(item[0])],
    );
    const changed = new Map(Object.entries(this.#fields));
    for (const [name, field] of Object.entries(fields)) {
      if (field === null) changed.delete(name);
      else
        changed.set(
          name,
          typeof field === 'number' ? this.#values[field] : this.#keepValue(unpacked(field[0])),
        );
    }
    this.#fields = Object.fromEntries(changed);
    if (Object.hasOwn(dialects, String(fieldsOf(route).dialect))) this.#route = route as unknown as CallRoute;
    const history = items && { [dialects[this.#route.dialect].historyField]: this.#items };
    return { route: this.#route, body: { ...this.#fields, ...history }, reply: fieldsOf(unpacked(reply)) };
  }

  #readFirstForm(request: unknown): LoggedCall | undefined {
    const { data: stored } = FirstStoredCall.safeParse(request);
    if (!stored) return undefined;
    this.#items = this.#items.slice(0, stored.shared).concat(stored.added);
    this.#fields = stored.fields ?? this.#fields;
    const dialect = stored.list === 'input' ? 'responses' : 'chat-completions';
    // The Responses API also takes a bare text as its input, which is then among the fields.
    return { route: { dialect }, body: { [stored.list]: this.#items, ...this.#fields }, reply: {} };
  }

  #keep(text: string): void {
    this.#textIndexes.set(text, this.#texts.push(text) - 1);
  }

  #keepValue(value: unknown): unknown {
    this.#valueIndexes.set(this.#spell(value), this.#values.push(value) - 1);
    return value;
  }

  #spell(value: unknown): string {
    if (typeof value !== 'object' || value === null) return JSON.stringify(value);
    const spelling = this.#spellings.get(value) ?? JSON.stringify(value);
    this.#spellings.set(value, spelling);
    return spelling;
  }
}

/** A recorded call in the form that all dialects share. */
export const readCall = ({ route, body }: Pick<LoggedCall, 'route' | 'body'>): LlmRequest =>
  dialects[route.dialect].readRequest(body, route.path);

/** The texts of an entry that a later request may repeat. Their order is part of the stored format. */
function textsOf(
  entry: Exclude<Entry, UtteranceEntry> | Pick<UtteranceEntry, 'kind' | 'reply' | 'details'>,
): string[] {
  switch (entry.kind) {
    case 'identity':
      return [entry.identity.system ?? ''];
    case 'intent':
      return [entry.text ?? ''];
    case 'utterance': {
      const { text = '', thinking = '', calls } = entry.reply;
      return [text, thinking, ...calls.map(({ args }) => args), ...(entry.details?.images ?? [])];
    }
    case 'observation':
    case 'amendment':
      return entry.gates.map(
        ({ value, error }) => error?.message ?? (typeof value === 'string' ? value : ''),
      );
    default:
      return [];
  }
}

function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (!isFields(value)) return change(value);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, mapLeaves(field, change)]));
}
