import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { startTestRelay } from '../../testing/test-relay.ts';
import { createAgent, stay } from '../index.ts';

/** A temporary folder with these files in it. Its path has a space and an accent. */
export function folderWith(files: Record<string, string | Uint8Array> = {}): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'agent é ')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Collects what agents in this process log. */
export function captureLog() {
  const log = { text: '', has: (part: string) => expect.poll(() => log.text).toContain(part) };
  const spy = vi.spyOn(process.stderr, 'write').mockImplementation((text) => {
    log.text += text;
    return true;
  });
  onTestFinished(() => spy.mockRestore());
  return log;
}

/** A relay that closes with the test, and the log. */
export async function relayAndLog() {
  const log = captureLog();
  const relay = await startTestRelay();
  onTestFinished(() => relay.close());
  return { relay, log, sent: () => relay.messages.map(({ content }) => content) };
}

/** An agent whose one receiver turns each message into the event `heard`, with the content as its data. */
export function listener(name = 'Listener') {
  const agent = createAgent({ name, flow: { triggers: ['heard'] } });
  agent.uploadStates(() => 'ready');
  agent.receive('ready', { name: 'hear' }, ({ content }) => stay('heard', content));
  return agent;
}

export const onHeard = { onTriggers: ['heard'] } as const;
export const withData = { ...onHeard, useData: true } as const;

export const senderConfig = (sender: object) => ({ config: { hyper_parameters: { sender } } });
