import type { ElectronApplication, Page } from '@playwright/test';
import { openWindow } from '../../e2e/support/launch.ts';
import type { ScratchWorkspace } from '../../e2e/support/workspace.ts';
import { type BenchHost, reach } from './host.ts';
import type { Bench } from './part.ts';

export interface BenchApp {
  electron: ElectronApplication;
  page: Page;
  host: BenchHost;
}

/** An element that is on screen, and holds that text if one is given. */
export interface Sight {
  selector: string;
  text?: string;
}

export const viewButton = (page: Page, title: string) =>
  page.getByRole('navigation', { name: 'Views' }).getByRole('button', { name: title });

/** Opens the real desktop app, and closes it when the benchmark ends. */
export async function openApp(bench: Bench, workspace: ScratchWorkspace): Promise<BenchApp> {
  const { electron, page, close } = await openWindow(workspace);
  bench.defer(close);
  page.setDefaultTimeout(60_000);
  await viewButton(page, 'Home').waitFor();
  return { electron, page, host: await reach(bench, workspace) };
}

/** Starts the page afresh on Home, so that the next view is opened for the first time. */
export async function freshPage(page: Page): Promise<void> {
  await viewButton(page, 'Home').click();
  await page.reload();
  await viewButton(page, 'Home').waitFor();
}

/**
 * Milliseconds from the last input event of `act` to the frame that shows `sight`. The page keeps the time, since
 * the driver's own polling is far coarser.
 */
export async function timeTo(page: Page, sight: Sight, act: () => Promise<unknown>): Promise<number> {
  const watch = await page.evaluateHandle(({ selector, text = '' }) => {
    const { promise, resolve, reject } = Promise.withResolvers<number>();
    const over = new AbortController();
    let start: number | undefined;
    const mark = ({ timeStamp }: Event) => {
      start = timeStamp;
    };
    for (const type of ['click', 'input', 'keydown'])
      addEventListener(type, mark, { capture: true, signal: over.signal });
    const deadline = performance.now() + 120_000;
    const shows = (element: Element) =>
      element.textContent.includes(text) && element.checkVisibility({ visibilityProperty: true });
    requestAnimationFrame(function look() {
      if (start !== undefined && [...document.querySelectorAll(selector)].some(shows))
        resolve(performance.now() - start);
      else if (performance.now() > deadline) reject(new Error(`Never saw ${selector} ${text}`));
      else return void requestAnimationFrame(look);
      over.abort();
    });
    return { promise };
  }, sight);
  await act();
  return watch.evaluate(({ promise }) => promise);
}

/** The page's longest task during `work`, in milliseconds. Chromium reports none under 50, which then gives 0. */
export async function longestTask(page: Page, work: () => Promise<unknown>): Promise<number> {
  const watch = await page.evaluateHandle(() => {
    const tasks: PerformanceEntry[] = [];
    const observer = new PerformanceObserver((list) => tasks.push(...list.getEntries()));
    observer.observe({ type: 'longtask' });
    return { tasks, observer };
  });
  await work();
  return watch.evaluate(({ tasks, observer }) =>
    Math.max(0, ...[...tasks, ...observer.takeRecords()].map(({ duration }) => duration)),
  );
}

/** Scrolls by `pixels` in each of sixty frames. Returns the mean milliseconds a frame. */
export function scrollFrames(page: Page, selector: string, pixels: number): Promise<number> {
  return page.locator(selector).evaluate(async (inner, step) => {
    let scroller: Element | null = inner;
    while (scroller && scroller.scrollHeight <= scroller.clientHeight) scroller = scroller.parentElement;
    if (!scroller) throw new Error('There is nothing to scroll.');
    const start = performance.now();
    for (let frame = 0; frame < 60; frame++) {
      scroller.scrollBy(0, step);
      await new Promise(requestAnimationFrame);
    }
    return (performance.now() - start) / 60;
  }, pixels);
}

export async function rendererPid({ electron }: BenchApp): Promise<number> {
  const pid = await electron.evaluate(({ BrowserWindow }) =>
    BrowserWindow.getAllWindows()[0]?.webContents.getOSProcessId(),
  );
  if (!pid) throw new Error('The app has no window.');
  return pid;
}
