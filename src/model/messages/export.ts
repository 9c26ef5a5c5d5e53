import { messageMarks } from './filter.ts';
import type { MessagePage, MessageQuery, RecordedMessage } from './message.ts';
import { readablePayload, readPayload } from './payload.ts';
import { summarize } from './summary.ts';

const EXPORT_FORMATS = ['jsonl', 'csv'] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

/** `payload` is there for convenience; `content` is the line, exactly. */
export function exportedMessage(message: RecordedMessage) {
  return { ...message, time: new Date(message.at).toISOString(), payload: readPayload(message.content) };
}

/** A spreadsheet runs a cell that starts like a formula, so such a cell gets an apostrophe in front. */
export const FORMULA_START = /^[\s\p{Cc}\p{Cf}]*[=+\-@＝＋－＠]|^[\t\r\n]/u;

export function csvCell(text: string): string {
  const inert = FORMULA_START.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

const csvRow = (cells: string[]) => `${cells.map(csvCell).join(',')}\r\n`;

/** The byte-order mark tells Excel that the file is UTF-8. */
const CSV_HEADER = `\ufeff${csvRow(['id', 'time', 'sender', 'address', 'recipient', 'bytes', 'marks', 'payload'])}`;

function csvLine(message: RecordedMessage): string {
  const { id, at, sender, address, recipient = '', bytes } = summarize(message);
  const time = new Date(at).toISOString();
  const marks = messageMarks(message).join(' ');
  return csvRow([
    String(id),
    time,
    sender,
    address,
    recipient,
    String(bytes),
    marks,
    readablePayload(message.content),
  ]);
}

export function formatMessages(messages: RecordedMessage[], format: ExportFormat): string {
  const line =
    format === 'csv'
      ? csvLine
      : (message: RecordedMessage) => `${JSON.stringify(exportedMessage(message))}\n`;
  return messages.map(line).join('');
}

export const exportHeader = (format: ExportFormat): string => (format === 'csv' ? CSV_HEADER : '');

/** Every message in a range, a page at a time, from the end that `query.from` names. */
export async function* pagesOf<T>(
  read: (query: MessageQuery) => Promise<MessagePage<T>>,
  query: MessageQuery,
): AsyncGenerator<T[]> {
  const cursor = query.from === 'oldest' ? 'after' : 'before';
  for (let next = query[cursor], more = true; more; more = next !== undefined) {
    const page = await read({ ...query, [cursor]: next });
    yield page.messages;
    next = page.next;
  }
}
