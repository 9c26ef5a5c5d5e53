import { existsSync } from 'node:fs';
import { type Browser, chromium } from 'playwright';
import { findPrograms } from '../../base/node/programs.ts';
import { configError } from '../errors.ts';

const commands = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable', 'microsoft-edge'];

const installed = [
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
  `${process.env.ProgramFiles}\\Google\\Chrome\\Application\\chrome.exe`,
  `${process.env['ProgramFiles(x86)']}\\Microsoft\\Edge\\Application\\msedge.exe`,
];

export function findChromium(named = process.env.CONCLAVE_CHROMIUM): string {
  const onPath = () => commands.flatMap((command) => findPrograms(command));
  const found = (named ? [named] : [...onPath(), ...installed, chromium.executablePath()]).find(existsSync);
  if (found) return found;
  const message = named
    ? `There is no browser at ${named}.`
    : 'The browser medium needs Chromium, and found none.';
  throw configError(
    'no_chromium',
    message,
    'Install Chromium or Chrome, or set CONCLAVE_CHROMIUM to its path.',
  );
}

/** A headless Chromium that reaches the network through `proxy` alone. */
export function launchChromium(proxy: string, executablePath: string | undefined): Promise<Browser> {
  return chromium.launch({
    executablePath: findChromium(executablePath),
    // Chromium would otherwise go around a proxy for loopback addresses.
    proxy: { server: proxy, bypass: '<-loopback>' },
    args: [
      '--disable-quic',
      '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
      '--webrtc-ip-handling-policy=disable_non_proxied_udp',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
    // Chromium refuses to start its sandbox as root.
    chromiumSandbox: process.getuid?.() !== 0 && process.env.CONCLAVE_CHROMIUM_SANDBOX !== 'off',
    // The user's program handles signals itself. Playwright still ends the browser when the process exits.
    handleSIGINT: false,
    handleSIGTERM: false,
    handleSIGHUP: false,
  });
}
