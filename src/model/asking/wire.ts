// Asks and their replies are plain payloads, so that any peer can take part. docs/asking.md describes them.

import { z } from 'zod';
import { ErrorInfo } from '../../base/errors.ts';
import { isExactNumber, parseExact, typeOfExact } from '../../base/exact-json.ts';
import { isRecord } from '../../base/json.ts';
import { agentOfInstance } from '../agents/agent.ts';
import { readPayload, WIRE_VERSION } from '../messages/payload.ts';

/** Every kind starts with this, so a line without it needs no parsing. */
export const ASKING_MARK = 'conclave.';
export const DEFAULT_TIMEOUT_MS = 120_000;
export const LONGEST_TIMEOUT_MS = 7 * 24 * 3_600_000;
/** The `remote_addr` of the errors and cancels that a relay itself sends. */
export const RELAY_ADDRESS = '0.0.0.0:0';

/** The `instance` of an ask that an agent answers itself, and sends only so that the history has it. */
export const OWN_INSTANCE = 'self';

/** Ids go into HTTP headers and filters, so they have few kinds of character. */
const AskId = z.string().regex(/^[\w.:-]{1,160}$/, 'Use up to 160 letters, digits and _ . : -');
const Name = z.string().min(1).max(200);

const exchange = {
  /** The ask's id, which its replies repeat. */
  id: AskId,
  /** The id that all of one outside request shares. It defaults to `id`. */
  request: AskId.optional(),
  from: Name.optional(),
  to: Name.optional(),
};

export const Ask = z.object({
  kind: z.literal('conclave.ask'),
  ...exchange,
  to: Name,
  /** The ask whose handler made this one. */
  parent: AskId.optional(),
  conversation: Name.optional(),
  /** The deadline, counted from the ask's arrival, since the clocks of two machines differ. */
  timeout_ms: z.number().positive().max(LONGEST_TIMEOUT_MS).optional(),
  /** The one answerer that is to work on it. Conclave's relay fills it in. */
  instance: AskId.optional(),
  payload: z.unknown().optional(),
});

const AskOrReply = z.discriminatedUnion('kind', [
  Ask,
  z.object({ kind: z.literal('conclave.text'), ...exchange, text: z.string() }),
  z.object({ kind: z.literal('conclave.answer'), ...exchange, payload: z.unknown().optional() }),
  z.object({ kind: z.literal('conclave.error'), ...exchange, error: ErrorInfo }),
  /** Our own reasons are `cancelled`, `timeout` and `asker_gone`. */
  z.object({ kind: z.literal('conclave.cancel'), ...exchange, reason: Name.optional() }),
  /** An answerer's reply to an ask with no `instance`. The asker then repeats the ask with the first that it got. */
  z.object({ kind: z.literal('conclave.offer'), ...exchange, instance: AskId }),
]);

export const Answerer = z.object({
  /** Such as `Triage` or `Triage#2`. */
  name: Name,
  instance: AskId,
  /** Names that it answers to while nobody has them as a `name`, such as those of a merge's parents. */
  aliases: z.array(Name).max(100).optional(),
});
export type Answerer = z.infer<typeof Answerer>;

/** What an answerer tells the relay. Conclave's relay passes neither on. */
const Presence = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('conclave.answering'), ...Answerer.shape }),
  z.object({ kind: z.literal('conclave.draining'), instance: AskId }),
]);
export type Presence = z.infer<typeof Presence>;

/** An ask, or something said about one. A payload's numbers are exact, as from `parseExact`. */
export type AskingMessage = z.infer<typeof AskOrReply> & { request: string };
export type AskingOf<Kind extends string> = Extract<AskingMessage, { kind: `conclave.${Kind}` }>;
export type Ask = AskingOf<'ask'>;

function fieldsOf(content: string): Record<string, unknown> | undefined {
  if (!content.includes(ASKING_MARK)) return undefined;
  const fields = readPayload(content, parseExact);
  return isRecord(fields) && typeof fields.kind === 'string' && fields.kind.startsWith(ASKING_MARK)
    ? fields
    : undefined;
}

/** Reads the `content` of a relayed or stored message. Undefined for any other message. */
export function readAsking(content: string): AskingMessage | undefined {
  const fields = fieldsOf(content);
  if (!fields) return undefined;
  // Python writes a whole number of milliseconds as `500.0`, which is read as an exact number.
  if (isExactNumber(fields.timeout_ms)) fields.timeout_ms = Number(JSON.stringify(fields.timeout_ms));
  const given = Object.entries(fields).filter(([key, value]) => value !== null || key === 'payload');
  const { data } = AskOrReply.safeParse(Object.fromEntries(given));
  return data && { ...data, request: data.request ?? data.id };
}

export function readPresence(content: string): Presence | undefined {
  if (!/conclave\.(answering|draining)/.test(content)) return undefined;
  return Presence.safeParse(fieldsOf(content)).data;
}

/** Summoner's envelope around a JSON value, which may hold exact numbers. */
export function envelopeOf(value: unknown): string {
  const json = JSON.stringify(value) ?? 'null';
  return `{"_version":"${WIRE_VERSION}","_payload":${json},"_type":${JSON.stringify(typeOfExact(parseExact(json)))}}`;
}

/** The line, without its LF, that carries `message`. */
export const askingLine: (message: AskingMessage | Presence) => string = envelopeOf;

const REQUEST_TAG = /,"_request":"([\w.:-]{1,160})"\}$/;
const RELAYED_TAG = /,\\"_request\\":\\"([\w.:-]{1,160})\\"\}"\}$/;

/** Marks a plain message as caused by a request. The mark is on the envelope, so no receiver sees it. */
export function withRequest(envelope: string, request: string): string {
  return `${envelope.slice(0, -1)},"_request":"${request}"}`;
}

/** The request that `withRequest` marked a line with, as a relay delivers that line. */
export function requestOfRelayed(line: string): string | undefined {
  return line.endsWith('\\"}"}') ? RELAYED_TAG.exec(line.slice(-220))?.[1] : undefined;
}

/** The request that a relayed or stored message belongs to: an ask, a reply, or a plain message that one caused. */
export function requestOf(content: string): string | undefined {
  return REQUEST_TAG.exec(content.slice(-220))?.[1] ?? readAsking(content)?.request;
}

/** What a line has in common with its recorded form. The relay writes an ask anew, so only its id stays. */
export function lineIdentity(content: string): string {
  const ask = content.includes('conclave.ask') ? readAsking(content) : undefined;
  return ask?.kind === 'conclave.ask' ? `${ask.kind} ${ask.id}` : content;
}

/** Whether `to` means this name. `Triage` means any of its instances, and letter case does not count. */
export function isNamed(name: string, to: string): boolean {
  const [own, wanted] = [name.toLowerCase(), to.toLowerCase()];
  return own === wanted || agentOfInstance(own) === wanted;
}
