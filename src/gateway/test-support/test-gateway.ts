import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createMasker } from '../../base/mask.ts';
import { Listeners, until } from '../../base/node/feed.ts';
import { OpenRuns } from '../../deployment/loom/activity.ts';
import { openJournal } from '../../deployment/loom/journal.ts';
import { type DialectName, dialectAt, dialects, type LlmRequest, readReply } from '../../llm/index.ts';
import type { Provider } from '../../model/llm/providers.ts';
import type { ModelReplayOptions } from '../../model/loom/recording.ts';
import { turnsOf } from '../../model/loom/turns.ts';
import { openDatabase, storeError } from '../../store/database.ts';
import { SqlLoomStore } from '../../store/loom/index.ts';
import { SpanStore } from '../../store/loom/spans.ts';
import { type GatewayOptions, startGateway } from '../gateway.ts';
import { CallLog } from '../recording/call-log.ts';
import { makeRecording } from '../replay/make-recording.ts';
import { Replayer } from '../replay/replayer.ts';

export const SECRET = 'stored-secret-4711';

export function tempFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'conclave-gateway-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A real gateway over a real database. Its resolver knows only `localhost`, so that nothing dials a provider. */
export async function testGateway({
  lender,
  replay,
  opened,
  meter,
}: {
  lender?: Provider;
  replay?: ModelReplayOptions;
  opened?: Promise<unknown>;
  meter?: GatewayOptions['meter'];
} = {}) {
  const database = openDatabase(':memory:');
  const sql = new SqlLoomStore(database);
  const call =
    (area: any, method: string) =>
    async (...args: unknown[]) => {
      try {
        return area[method](...structuredClone(args));
      } catch (error) {
        throw storeError(error, 'conclave.db');
      }
    };
  const remote = (area: object) => new Proxy({}, { get: (_, method: string) => call(area, method) });
  const spans = new SpanStore(database);
  const store: any = { loom: remote(sql), spans: remote(spans) };
  const secrets: any = { ...createMasker([SECRET]), seal: (bytes: Uint8Array) => bytes };
  const activity = new OpenRuns(secrets);
  const journal = openJournal({ store, secrets }, new Listeners());
  const resolved: string[] = [];
  const replayer = replay && new Replayer(replay, secrets);
  const gateway = await startGateway({
    providers: { preferred: () => lender, defaultModel: () => lender?.model, records: () => true },
    secrets,
    replayer,
    meter,
    loom: () => Promise.resolve(opened).then(() => ({ store, journal, activity })),
    lookup(host, { all }, found) {
      resolved.push(host);
      if (host !== 'localhost') found(new Error(`${host} is not known`), '');
      else found(null, all ? [{ address: '127.0.0.1', family: 4 }] : '127.0.0.1', 4);
    },
  });
  onTestFinished(() => gateway.close());

  const stored = () => until(gateway.changes.add, () => gateway.calls.open === 0);
  return {
    gateway,
    replayer,
    database,
    sql,
    spans,
    activity,
    resolved,
    stored,
    admit: (env = {}, files: Record<string, string> = {}, name = 'Caller') =>
      gateway.admit({
        name,
        agent: name,
        env,
        files: Object.entries(files).map(([path, text]) => ({ path, text })),
      }),
    /** Oldest first. */
    threads: async () => (await stored()) && sql.threadIds().map((id) => sql.threadOf(id)),
    turns: async () => (await stored()) && turnsOf(sql.list({})),
    sent: (turnId: string) => new CallLog(sql.path(turnId)).call,
    recording: async (range = {}) => (await stored()) && makeRecording({ store, secrets }, range),
  } as any;
}

export const post = (url: string, body: unknown, headers = {}, signal?: AbortSignal) =>
  fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: typeof body === 'string' ? body : JSON.stringify(body),
    redirect: 'manual',
    signal,
  });

/** Sends a request in any dialect, and reads the reply. */
export async function ask(base: string, dialect: DialectName, given: Partial<LlmRequest>, headers = {}) {
  const request = { model: 'm', messages: [], tools: [], ...given };
  const path = dialects[dialect].pathOf(request);
  const body = JSON.stringify(dialects[dialect].writeRequest(request));
  const response = await post(base + path, body, headers);
  return { ...readReply(dialectAt(path) as any, await response.text()), response, body };
}

export const user = (text: string) => ({ role: 'user', text }) as const;
export const assistant = (text: string) => ({ role: 'assistant', text }) as const;
export const tool = (name: string) => ({ name, description: `Runs ${name}`, parameters: { type: 'object' } });
