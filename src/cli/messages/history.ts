import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { ConclaveError } from '../../base/errors.ts';
import {
  type ExportFormat,
  exportedMessage,
  exportHeader,
  formatMessages,
  pagesOf,
} from '../../model/messages/export.ts';
import { compileFilter, messageMarks } from '../../model/messages/filter.ts';
import type {
  MessageHistory,
  MessagePage,
  MessageQuery,
  RecordedMessage,
} from '../../model/messages/message.ts';
import { previewOf } from '../../model/messages/payload.ts';
import { type CommandTarget, interruption } from '../command.ts';
import { connectToTarget, findHost } from '../connect.ts';
import { printable, progress } from '../output.ts';

export interface MessagesOptions {
  limit?: number;
  all?: boolean;
  follow?: boolean;
  format?: ExportFormat;
  json?: boolean;
}

interface Source {
  page(query: MessageQuery): Promise<MessagePage>;
  watch?(signal: AbortSignal): Promise<AsyncIterable<MessageHistory>>;
  close(): unknown;
}

/** Reads through the running host, or straight from the database when there is none. */
async function openSource({ workspace, on }: CommandTarget, follow = false): Promise<Source> {
  const host = await (follow || on ? connectToTarget(workspace, on) : findHost(workspace));
  if (host) {
    const { messages } = host.api;
    return {
      page: (query) => messages.page(query),
      watch: (signal) => messages.watch(undefined, { signal }),
      close: host.close,
    };
  }
  if (!existsSync(workspace.database)) {
    throw new ConclaveError(
      'no_host',
      'Conclave is not running in this workspace, and has recorded nothing there.',
      {
        where: { file: workspace.root },
        hint: 'Open the app or run `conclave serve` there, or name another with --workspace.',
      },
    );
  }
  const store = await (await import('../../store/remote.ts')).startStore(workspace.database);
  return { page: store.messages.page, close: store.close };
}

export async function printMessages(
  target: CommandTarget,
  filter: string,
  options: MessagesOptions,
): Promise<void> {
  compileFilter(filter);
  const source = await openSource(target, options.follow);
  const format = options.format ?? (options.json && options.follow ? 'jsonl' : undefined);
  let printed = 0;

  async function printRange(after: number, last: number): Promise<void> {
    for await (const messages of pagesOf(source.page, {
      filter,
      after,
      before: last + 1,
      from: 'oldest',
      limit: 1000,
    })) {
      if (messages.length === 0) continue;
      if (format) await write(formatMessages(messages, format));
      else if (options.json) await write((printed > 0 ? ',' : '') + messages.map(jsonItem).join(','));
      else await write(messages.map(textLine).join(''));
      printed += messages.length;
    }
  }

  try {
    let last = (await source.page({ limit: 1 })).messages[0]?.id ?? 0;
    const after = options.all ? 0 : await startOfLatest(source, filter, last, options.limit ?? 100);
    await write(format ? exportHeader(format) : options.json ? '[' : '');
    await printRange(after, last);
    if (options.json && !format) await write('\n]\n');
    if (!options.follow || !source.watch) {
      if (printed === 0) progress(filter ? 'No message matches.' : 'No message has been recorded yet.');
      return;
    }
    const interrupted = interruption();
    try {
      for await (const { lastId } of await source.watch(interrupted)) {
        await printRange(last, lastId);
        last = Math.max(last, lastId);
      }
    } catch (error) {
      if (!interrupted.aborted) throw error;
    }
  } finally {
    await source.close();
  }
}

/** The id after which the latest `count` matches lie. */
async function startOfLatest(source: Source, filter: string, last: number, count: number): Promise<number> {
  let wanted = count;
  for await (const messages of pagesOf(source.page, {
    filter,
    before: last + 1,
    limit: Math.min(count, 1000),
  })) {
    const first = messages.at(-wanted);
    if (first) return first.id - 1;
    wanted -= messages.length;
  }
  return 0;
}

const jsonItem = (message: RecordedMessage) => `\n  ${JSON.stringify(exportedMessage(message))}`;

function textLine(message: RecordedMessage): string {
  const { id, at, sender, content, dropped } = message;
  const time = new Date(at).toTimeString().slice(0, 8);
  const marks = messageMarks(message).map((mark) => `[${mark}]`);
  const text = [...marks, dropped, previewOf(content, 2000)].filter(Boolean).join(' ');
  return `${printable(`${String(id).padStart(6)}  ${time}  ${sender.padEnd(16)}  ${text}`)}\n`;
}

async function write(text: string): Promise<void> {
  // Control characters are escaped for a terminal, and kept for a file or a pipe.
  if (!process.stdout.write(process.stdout.isTTY ? printable(text) : text))
    await once(process.stdout, 'drain');
}
