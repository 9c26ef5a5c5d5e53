import { openWindow } from '../../e2e/support/launch.ts';
import { atMost, measured } from '../support/figures.ts';
import { type Benchmark, newWorkspace, scoped } from '../support/part.ts';
import { interleave } from '../support/sampling.ts';

/** Usable means that the host is up, and the window lists its agents. */
export const launch: Benchmark = async function* (bench) {
  const workspace = newWorkspace(bench);
  workspace.add('Door', 'Turnstile', 'Oracle');
  const medians = await interleave(bench.rounds, [workspace], () =>
    scoped(bench, async ({ defer }) => {
      const start = performance.now();
      const { page, close } = await openWindow(workspace);
      defer(close);
      await page.waitForFunction(() => document.querySelector('[aria-label=Agents] [aria-label=Door]'));
      const usable = performance.now() - start;

      // The debugger lists every script that the page has compiled, however it was loaded.
      const session = await page.context().newCDPSession(page);
      const scripts: string[] = [];
      session.on('Debugger.scriptParsed', ({ url, scriptId }) => url && scripts.push(scriptId));
      await session.send('Debugger.enable');
      const sources = await Promise.all(
        scripts.map((scriptId) => session.send('Debugger.getScriptSource', { scriptId })),
      );
      const code = sources.map(({ scriptSource }) => scriptSource);
      if (code.length === 0) throw new Error('The page named no scripts.');
      return {
        usable,
        kilobytes: code.join('').length / 1024,
        monaco: code.filter((text) => text.includes('monaco-mouse-cursor-text')).length,
      };
    }),
  );
  yield measured('From launch to a usable window', medians(workspace, 'usable'), 'ms');
  yield measured('Script loaded by then', medians(workspace, 'kilobytes'), 'KB');
  yield measured("Monaco's files among it", medians(workspace, 'monaco'), '', atMost(0));
};
