import type { Command } from 'commander';
import type { Api } from '../../api/client.ts';
import { ConclaveError } from '../../base/errors.ts';
import { type Exchange, showPayload, typedPayload } from '../../model/chat.ts';
import { summarizeRequest } from '../../model/requests/request.ts';
import { newApprovals, printWaiting } from '../approvals/announce.ts';
import { untilInterrupted, withHost } from '../command.ts';
import { readInput } from '../input.ts';
import { type JsonOption, print, printable, progress } from '../output.ts';
import { exportedExchange } from './conversations.ts';

interface AskOptions extends JsonOption {
  timeout?: number;
  conversation?: string;
  continue?: boolean;
}

const INTERRUPTED = 130;

export async function ask(
  agent: string,
  given: string,
  options: AskOptions,
  command: Command,
): Promise<void> {
  const payload = typedPayload(given === '-' ? await readInput() : given);
  await withHost(command, async (api) => {
    const conversation = options.continue ? await latestWith(api, agent) : options.conversation;
    const timeoutMs = options.timeout && options.timeout * 1000;
    const interrupted = untilInterrupted();
    const sent = await api.chat.send({ agent, payload, conversation, timeoutMs });
    // If the host has gone by then, the feed below reports it.
    interrupted.then(() => api.chat.stop(sent)).catch(() => {});

    const streams = process.stdout.isTTY && !options.json;
    const exchange = await follow(api, sent, streams);
    const report = await api.requests.get({ id: sent.request }).catch(() => undefined);
    const { status, answer, error } = exchange;
    const { durationMs, totals, gaps } = report ?? {};
    const text = answer === undefined ? '' : showPayload(answer).text;
    const isShown = streams && exchange.shown.trimEnd().endsWith(text.trim());
    print(options, { ...exportedExchange(exchange), durationMs, totals, gaps }, () => (isShown ? '' : text));

    if (error) {
      // Nobody heard the question, as when the name is mistyped, so there is no conversation to keep.
      if (error.code === 'no_answerer' && !error.context?.agent && conversation === undefined)
        await api.chat.remove({ conversation: sent.conversation });
      // An error that names an agent came from within it, as when one of its own asks timed out.
      const hint = (!error.context?.agent && hintFor(error.code, payload)) || error.hint;
      throw ConclaveError.from({ ...error, hint });
    }
    if (status === 'cancelled') {
      progress('Cancelled.');
      process.exitCode = INTERRUPTED;
    } else if (report && process.stderr.isTTY && !options.json)
      progress(`${summarizeRequest(report)} · conclave requests show ${report.id}`);
  });
}

function hintFor(code: string, payload: string): string | undefined {
  if (code === 'timeout') return 'Allow it longer with --timeout.';
  if (code !== 'bad_payload' || /^\s*["[{]/.test(payload)) return undefined;
  return `It was read as JSON. To send it as text, write '"${payload.trim()}"'.`;
}

async function latestWith({ chat }: Api, agent: string): Promise<string> {
  const [latest] = await chat.conversations({ agent, limit: 1 });
  if (latest) return latest.id;
  throw new ConclaveError('unknown_conversation', `There is no conversation with ${agent} to continue.`, {
    hint: 'Leave out --continue to begin one.',
  });
}

/** Waits for the exchange's end, and meanwhile shows its approvals and, if `streams`, its text. */
async function follow(api: Api, sent: Exchange, streams: boolean): Promise<Exchange & { shown: string }> {
  const { request } = sent;
  let latest = sent;
  let shown = '';
  let inLine = false;
  function endLine(): void {
    if (inLine) process.stdout.write('\n');
    inLine = false;
  }
  const ended = new AbortController();
  (async () => {
    for await (const approval of newApprovals(api, ended.signal)) {
      if (approval.request !== request) continue;
      endLine();
      printWaiting(approval);
    }
  })().catch(() => {
    // The feed throws when it is aborted. If the host is lost, the exchange's feed reports that.
  });

  try {
    for await (latest of await api.chat.follow({ request, owned: true })) {
      const { streamed } = latest;
      if (!streams || streamed.length <= shown.length || !streamed.startsWith(shown)) continue;
      process.stdout.write(printable(streamed.slice(shown.length)));
      inLine = !streamed.endsWith('\n');
      shown = streamed;
    }
  } catch (cause) {
    if (cause instanceof ConclaveError) throw cause;
  } finally {
    ended.abort();
    endLine();
  }
  if (latest.status !== 'running') return { ...latest, shown };
  throw new ConclaveError('no_host', 'Conclave stopped before the answer came.');
}
