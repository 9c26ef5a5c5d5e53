import { isRecord } from './json.ts';
import type { Message, MessageSummary } from './messages.ts';
import { previewOf, readPayload } from './payload.ts';

const HEARTBEAT = /^(heart_?beat|keep_?alive|ping|pong|tick|register)$/i;
const KIND_FIELDS = ['kind', 'type', 'intent', 'event'];
const PREVIEW_LENGTH = 200;
const encoder = new TextEncoder();

export function summarize({ content, original: _, ...message }: Message): MessageSummary {
  const payload = readPayload(content);
  const fields = isRecord(payload) ? payload : {};
  const preview = previewOf(content, PREVIEW_LENGTH);
  const summary: MessageSummary = { ...message, bytes: encoder.encode(content).length, preview };
  if (typeof fields.to === 'string') summary.recipient = fields.to.slice(0, 80);
  if (typeof fields.from === 'string') summary.alias = fields.from.slice(0, 80);
  // What was tampered with is always worth a row of its own.
  if (message.handling || message.dropped !== undefined) return summary;

  const beat = [payload, ...KIND_FIELDS.map((field) => fields[field])].find(
    (kind) => typeof kind === 'string' && HEARTBEAT.test(kind),
  );
  if (beat)
    return { ...summary, heartbeat: true, likeness: `${message.sender}\n${summary.recipient}\n${beat}` };
  return preview.length < PREVIEW_LENGTH
    ? { ...summary, likeness: `${message.sender}\n${preview}` }
    : summary;
}
