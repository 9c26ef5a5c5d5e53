import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Page } from '@playwright/test';
import { packageRoot } from '../../src/base/node/paths.ts';
import { chatSpan, otlp, span } from '../../src/gateway/test-support/spans.ts';
import { expect, startFromRow, test } from '../support/index.ts';
import type { ScratchWorkspace } from '../support/workspace.ts';
import { runProgram } from './parts.ts';

/** The `conclave` command of a copy under test, and the environment to run it in. */
export interface Installed {
  command: string;
  env: NodeJS.ProcessEnv;
}

const PROMPT = 'Triage/complete.prompt';
const betterPrompt = [
  'billing is for charges, refunds, invoices, discounts and gift cards.',
  'shipping is for deliveries, tracking, returns and an address.',
  'technical is for a lamp that does not work, and for bulbs.',
].join(' ');

/** Uses, from the command line, each feature that needs a package or a file which packing could lose. */
export async function runFeatures(workspace: ScratchWorkspace, { command, env }: Installed) {
  const options = { cwd: workspace.root, env: { ...env, ...workspace.env }, maxBuffer: Infinity };
  const words = (...args: string[]) => ['--workspace', workspace.root, ...args];
  const run = async (...args: string[]) => (await runProgram(command, words(...args), options)).stdout;
  const json = async (...args: string[]) => JSON.parse(await run(...args, '--json'));

  await test.step('projects in both languages are imported, each with an object to serve', async () => {
    workspace.write('../Shout/main.py', 'def shout(text):\n    return text.upper()\n');
    workspace.write('../Whisper/package.json', '{ "type": "module" }');
    workspace.write('../Whisper/main.ts', 'export const whisper = (text: string) => text.toLowerCase();\n');
    await run('import', '../Shout', '--trust', '--entry', 'main.py:shout');
    await run('import', '../Whisper', '--trust', '--entry', 'main.ts:whisper');
    await run('groups', 'save', 'Voices', 'Shout', 'Whisper');
  });

  const host = spawn(command, words('up', 'Voices', '--relay-port', '0', '--a2a-port', '0', '--json'), {
    ...options,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(host, 'exit');
  try {
    const { a2a } = await readJson(host.stdout);

    await test.step('they answer an ask, and a call over A2A', async () => {
      expect(await run('ask', 'Shout', 'Hello')).toBe('HELLO\n');
      expect(await run('ask', 'Whisper', 'Hello')).toBe('hello\n');
      const message = { messageId: '1', role: 'ROLE_USER', parts: [{ text: 'From afar' }] };
      const response = await fetch(`${a2a.url}/agents/Shout/`, {
        method: 'POST',
        headers: { ...bearer((await json('a2a-token')).token, 'application/json'), 'a2a-version': '1.0' },
        body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message } }),
      });
      expect((await response.json()).result.task.artifacts[0].parts[0].text).toBe('FROM AFAR');
    });

    await test.step("an imported program's model calls pass the gateway", async () => {
      using model = spawn(process.execPath, [join(packageRoot, 'src/llm/test-support/stand-in.ts')]);
      await run('import', join(packageRoot, 'e2e/fixtures/lost-property'), '--trust');
      workspace.write('agents/agent_lost-property/.env', (await once(model.stdout, 'data'))[0]);
      await run('start', 'lost-property');
      await expect
        .poll(() => run('loom', 'export', '--agent', 'lost-property'))
        .toContain('One black umbrella');
    });

    await test.step('spans arrive as JSON and as protobuf, and make a graph', async () => {
      const { url, token } = await json('spans', 'address');
      const clerk = span(2, { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': 'Clerk' });
      const bodies = {
        'application/json': JSON.stringify(
          otlp([chatSpan(1, 'Which?', 'That', {}, { parent: 2 }), clerk], 'office'),
        ),
        'application/x-protobuf': readFileSync(join(packageRoot, 'src/gateway/spans/fixtures/python-sdk.pb')),
      };
      for (const [type, body] of Object.entries(bodies))
        expect((await fetch(url, { method: 'POST', headers: bearer(token, type), body })).status).toBe(200);
      await expect(async () => expect(await run('spans', 'graph', 'office')).toContain('Clerk')).toPass();
    });

    await test.step('the demo comes with it', async () => {
      await run('demo');
      expect(await json('ask', 'Triage', 'I want a refund')).toMatchObject({
        answer: { category: 'billing' },
      });
    });
  } finally {
    host.kill();
    await exited;
  }

  await test.step('genes are read in both languages, and an edit of one changes a score', async () => {
    const genes = await json('dna', 'genes', 'Triage', 'Billing');
    expect(genes.filter(({ kind }) => kind === 'prompt')).toHaveLength(2);
    await run('dna', 'edit', 'Triage', '--set', `${PROMPT}=${betterPrompt}`, '-o', 'agents/agent_Sharper');
    // A score under the file's threshold is a failure of the command.
    const scoreOf = async (agent: string) =>
      JSON.parse(await run('eval', 'triage', '--agent', agent, '--json').catch(({ stdout }) => stdout)).score;
    expect(await scoreOf('Sharper')).toBeGreaterThan(await scoreOf('Triage'));
  });

  await test.step('a search finds the better prompt', async () => {
    const choices = ['--parents', 'Triage', '--try', `${PROMPT}=${betterPrompt}`, '--budget', '120'];
    await run('evolve', 'triage', ...choices, '-o', 'evolved');
    expect(await json('dna', 'genes', 'evolved')).toContainEqual(
      expect.objectContaining({ kind: 'prompt', value: betterPrompt }),
    );
  });
}

/** Chats in the window with an object that `runFeatures` has imported. */
export async function chatWithServed(page: Page) {
  await startFromRow(page, 'Shout');
  await page.keyboard.press('ControlOrMeta+L');
  const chat = page.getByRole('complementary', { name: 'Chat' });
  await chat.getByRole('textbox', { name: 'Ask Shout' }).fill('Quietly now');
  await page.keyboard.press('Enter');
  await expect(chat).toContainText('QUIETLY NOW');
}

const bearer = (token: string, type: string) => ({ authorization: `Bearer ${token}`, 'content-type': type });

/** The first JSON value that a program prints, over however many lines. */
async function readJson(output: NodeJS.ReadableStream) {
  let text = '';
  for await (const line of createInterface(output)) {
    text += line;
    if (/^(\{.*)?\}$/.test(line)) break;
  }
  return JSON.parse(text);
}
