import { isExactNumber, parseExact } from '../../base/exact-json.ts';
import { type AskingMessage, readAsking } from '../asking/wire.ts';
import { partiesOf } from './addressing.ts';
import { isContainer } from './field-path.ts';
import type { MessageSummary, RecordedMessage } from './message.ts';
import { isOpaque, payloadText, previewOf, readPayload } from './payload.ts';

const HEARTBEAT = /^(heart_?beat|keep_?alive|ping|pong|tick|register)$/i;
/** The fields that hold a heartbeat's counter or time. Messages that differ in any other field are not repeats. */
const COUNTER = /^(n|seq|sequence|tick|beat|at|ts|time|timestamp)$/i;
const KIND_FIELDS = ['kind', 'type', 'intent', 'event', 'op'];
const KIND = /^[\p{L}\p{N}_./-]{1,32}$/u;
/** Text that needs no quotes, since it cannot be taken for a number, a constant or two values. */
const BARE = /^(?!(?:true|false|null)$)[\p{L}_][\p{L}\p{N}_.@/-]*$/u;
const PREVIEW_LENGTH = 200;
/** Longer than a preview, so that the preview shows where the text was cut. */
const STREAMED_LENGTH = PREVIEW_LENGTH + 2;
/** A summary must stay small, so a longer payload never folds. */
const LONGEST_REPEAT = 400;
const TOKEN_START = 6;
const encoder = new TextEncoder();

export function summarize({ content, original: _, ...message }: RecordedMessage): MessageSummary {
  const payload = readPayload(content, parseExact);
  const fields = isContainer(payload) && !Array.isArray(payload) ? payload : undefined;
  const summary: MessageSummary = {
    ...message,
    ...partiesOf(payload),
    bytes: encoder.encode(content).length,
    ...(fields ? gistOf(fields, message.sender) : { preview: previewOf(content, PREVIEW_LENGTH) }),
  };
  const asking = readAsking(content);
  if (asking) summary.preview = gistOfAsking(asking) ?? summary.preview;
  // A message that the relay changed or dropped always gets a row of its own.
  if (message.handling || message.dropped !== undefined) return summary;

  // The pieces of one streamed answer fold into one row.
  if (asking?.kind === 'conclave.text')
    return {
      ...summary,
      likeness: `${message.sender}\n${asking.id}`,
      streamed: asking.text.slice(0, STREAMED_LENGTH),
    };

  const isHeartbeat = [payload, ...KIND_FIELDS.map((field) => fields?.[field])].some(
    (kind) => typeof kind === 'string' && HEARTBEAT.test(kind),
  );
  if (isHeartbeat) summary.heartbeat = true;
  const isCounter = ([key, value]: [string, unknown]) =>
    COUNTER.test(key) && (typeof value === 'number' || isExactNumber(value));
  const said =
    isHeartbeat && fields
      ? JSON.stringify(Object.entries(fields).filter((field) => !isCounter(field)))
      : payloadText(content);
  if (said.length < LONGEST_REPEAT) summary.likeness = `${message.sender}\n${said}`;
  return summary;
}

/** The summary of a streamed answer's first pieces, with the text of the next added. */
export function joinStreamed(first: MessageSummary, next: MessageSummary): Partial<MessageSummary> {
  if (first.streamed === undefined) return {};
  const streamed = (first.streamed + next.streamed).slice(0, STREAMED_LENGTH);
  return { streamed, preview: spell(streamed, PREVIEW_LENGTH).toWellFormed() };
}

/** What an ask or a reply says, without the ids that would fill its row. */
export function gistOfAsking(message: AskingMessage): string | undefined {
  const brief = (value: unknown) => spell(value, PREVIEW_LENGTH).toWellFormed();
  if (message.kind === 'conclave.ask') return `to:${brief(message.to)} ${brief(message.payload ?? null)}`;
  if (message.kind === 'conclave.answer') return brief(message.payload ?? null);
  if (message.kind === 'conclave.text') return brief(message.text);
  return message.kind === 'conclave.error' ? brief(message.error.message) : undefined;
}

/** Writes the fields much as a filter spells them, plain values first. It omits those that a row shows elsewhere. */
function gistOf(fields: Record<string, unknown>, sender: string): Pick<MessageSummary, 'kind' | 'preview'> {
  const kindField = KIND_FIELDS.find((key) => typeof fields[key] === 'string' && KIND.test(fields[key]));
  const news = Object.entries(fields).filter(
    ([key, value]) => key !== kindField && !(key === 'from' && value === sender),
  );
  const nested = ([, value]: [string, unknown]) => Number(isContainer(value));
  const brief = spellFields(
    news.sort((a, b) => nested(a) - nested(b)),
    PREVIEW_LENGTH,
  );
  const preview =
    brief.length > PREVIEW_LENGTH ? `${brief.slice(0, PREVIEW_LENGTH - 1).toWellFormed()}…` : brief;
  return kindField
    ? { kind: String(fields[kindField]), preview }
    : { preview: preview || JSON.stringify(fields) };
}

/** Writes a value in brief. It stops soon after `room` characters, however large the value is. */
function spell(value: unknown, room: number): string {
  if (Array.isArray(value)) return `[${spellEach(value, room, spell)}]`;
  if (isContainer(value)) return `{${spellFields(Object.entries(value), room)}}`;
  if (typeof value !== 'string') return JSON.stringify(value);
  if (isOpaque(value)) return `${value.slice(0, TOKEN_START)}…`;
  const start = value.slice(0, Math.max(0, room) + 1);
  return BARE.test(start) ? start : `"${start.replace(/[\s\p{Cc}]+/gu, ' ')}${start === value ? '' : '…'}"`;
}

function spellFields(fields: [string, unknown][], room: number): string {
  return spellEach(fields, room, ([key, value], left) => `${spell(key, left)}:${spell(value, left)}`);
}

function spellEach<T>(items: T[], room: number, spellOne: (item: T, room: number) => string): string {
  let text = '';
  for (const item of items) {
    if (text.length > room) break;
    text += `${text && ' '}${spellOne(item, room - text.length)}`;
  }
  return text;
}
