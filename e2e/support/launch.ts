import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { _electron, chromium, expect, type Page } from '@playwright/test';
import { packageRoot } from '../../src/base/node/paths.ts';
import { connectToHost, type HostConnection } from '../../src/cli/connect.ts';
import { findChromium } from '../../src/engine/mediums/chromium.ts';
import type { ScratchWorkspace } from './workspace.ts';

const bin = join(packageRoot, 'bin', 'conclave.js');

export interface LaunchOptions {
  /** 0, for any free port, by default. */
  relayPort?: number;
  env?: Record<string, string>;
  /** A packaged app, in place of this checkout. */
  executable?: string;
  /** What serves the UI, in place of this checkout's `conclave serve`. */
  command?: [program: string, ...args: string[]];
}

/** The real desktop app. Resolves with its window, whether or not the host could start. */
export async function openWindow(
  workspace: ScratchWorkspace,
  { relayPort = 0, env, executable }: LaunchOptions = {},
) {
  const main = join(packageRoot, process.env.CONCLAVE_OUT ?? 'out', 'main', 'index.js');
  const electron = await _electron.launch({
    executablePath: executable ?? process.env.CONCLAVE_ELECTRON,
    // Playwright turns the sandbox off unless told. `scripts/task.js` has said so if it cannot start here.
    chromiumSandbox: process.env.CONCLAVE_CHROMIUM_SANDBOX !== 'off',
    args: [
      ...(executable ? [] : [main]),
      `--workspace=${workspace.root}`,
      `--relay-port=${relayPort}`,
      '--disable-gpu',
    ],
    env: { ...(process.env as Record<string, string>), ...workspace.env, ...env },
  });
  const { pid } = electron.process();
  const page = await electron.firstWindow();
  // When another test's window closes, the display's own pointer enters this one, which would end a drag.
  await electron.evaluate(({ BrowserWindow }) =>
    BrowserWindow.getAllWindows()[0]?.setIgnoreMouseEvents(true),
  );
  return { electron, pid, page, close: () => electron.close() };
}

/** `conclave serve`, with its UI in Chromium. */
export async function openServedPage(
  workspace: ScratchWorkspace,
  { relayPort = 0, env, command: [program, ...args] = [process.execPath, bin, 'serve'] }: LaunchOptions = {},
) {
  const server = spawn(program, [...args, '--workspace', workspace.root, '--relay-port', `${relayPort}`], {
    stdio: ['ignore', 'pipe', 'inherit'],
    env: { ...process.env, ...workspace.env, ...env },
  });
  const exited = once(server, 'exit');
  const [url] = await Promise.race([once(server.stdout, 'data'), exited]);
  const browser = await chromium.launch({ executablePath: findChromium() });
  const page = await (await browser.newContext({ viewport: { width: 1440, height: 900 } })).newPage();
  await page.goto(String(url).trim());
  async function close() {
    await browser.close();
    server.kill();
    await exited;
  }
  return { pid: server.pid, page, close };
}

/** The API of the workspace's host, once that is up. */
export async function reachHost(workspace: ScratchWorkspace) {
  let connection;
  await expect(async () => {
    connection = await connectToHost(workspace);
  }).toPass({ timeout: 60_000, intervals: [100] });
  return connection as unknown as HostConnection;
}

/** Runs the `conclave` command in a workspace. */
export function conclave(workspace: ScratchWorkspace, ...args: string[]) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const env = { ...process.env, ...workspace.env };
    execFile(
      process.execPath,
      [bin, '--workspace', workspace.root, ...args],
      { env },
      (error, stdout, stderr) => resolve({ code: error ? Number(error.code ?? 1) : 0, stdout, stderr }),
    );
  });
}

/** Collects uncaught errors, breaches of the content policy, and requests that leave the page's origin. */
export function watchForFaults(page: Page, faults: string[]) {
  page.on('pageerror', (error) => faults.push(`uncaught: ${error.stack ?? error.message}`));
  page.on('console', (message) => {
    if (/Content Security Policy|-src'/i.test(message.text())) faults.push(`policy: ${message.text()}`);
  });
  page.on('request', (request) => {
    if (!/^(app|blob|data):|^http:\/\/127\.0\.0\.1:/.test(request.url()))
      faults.push(`request: ${request.url()}`);
  });
}
