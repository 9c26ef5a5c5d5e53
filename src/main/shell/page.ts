import { join, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { net, protocol, session } from 'electron';
import { CONTENT_POLICY } from '../../model/shell.ts';

export const PAGE_URL = 'app://conclave/index.html';

/** Must run before the app is ready. An origin of its own gives the page workers, storage and a policy. */
export function declarePageScheme(): void {
  protocol.registerSchemesAsPrivileged([
    { scheme: 'app', privileges: { standard: true, secure: true, supportFetchAPI: true, codeCache: true } },
  ]);
}

export function servePage(folder: string): void {
  protocol.handle('app', async ({ url }) => {
    const file = join(folder, decodeURIComponent(new URL(url).pathname));
    const found =
      file.startsWith(folder + sep) &&
      (await net.fetch(pathToFileURL(file).href).catch(() => false as const));
    if (!found) return new Response('Not found', { status: 404 });
    const headers = new Headers(found.headers);
    headers.set('Content-Security-Policy', CONTENT_POLICY);
    return new Response(found.body, { headers });
  });

  const { defaultSession } = session;
  // The content policy already forbids the page these requests. This also stops those that Chromium makes itself.
  const outside = { urls: ['http://*/*', 'https://*/*', 'ws://*/*', 'wss://*/*'] };
  defaultSession.webRequest.onBeforeRequest(outside, (_, answer) => answer({ cancel: true }));
  defaultSession.setSpellCheckerLanguages([]);
  defaultSession.setPermissionRequestHandler((_, permission, answer) =>
    answer(permission === 'clipboard-sanitized-write'),
  );
}
