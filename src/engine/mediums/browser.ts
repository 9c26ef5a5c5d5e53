import { stripVTControlCharacters } from 'node:util';
import type { Page } from 'playwright';
import { z } from 'zod';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import type { BrowserOptions, browserGates } from '../config/browser.ts';
import { GateError } from '../errors.ts';
import { AllowList } from '../gates/allow-list.ts';
import { type GateContext, makeGate } from '../gates/gate.ts';
import { clip, head } from '../text.ts';
import type { MediumExtension } from './code.ts';
import { REFUSED_HEADER, startFilterProxy } from './filter-proxy.ts';

const MAX_TEXT = 1024 * 1024;
/** How long an action waits for the picture that it takes unasked. */
const PICTURE_MS = 1500;

const selector = z.string().describe('A CSS selector, or text=… for the text shown');

const note = `You also control one page of a web browser, through goto and the functions after it.
Your own code does not run in the page; evaluate does.`;

/** One page in a Chromium of its own, started on first use. A fork starts with a blank one. */
export function openBrowser(options: BrowserOptions): MediumExtension {
  const { timeoutMs = 15_000, executablePath } = options;
  const allowList = new AllowList(options);
  const refusals = new Map<string, unknown>();
  let starting: Promise<{ page: Page; close(): Promise<void> }> | undefined;
  /** Why the page itself, as opposed to something in it, was last kept from loading. */
  let blocked: unknown;

  async function start() {
    const { launchChromium } = await import('./chromium.ts');
    const proxy = await startFilterProxy(allowList, (url, error) =>
      refusals.set(URL.parse(url)?.host ?? '', error),
    );
    try {
      const browser = await launchChromium(proxy.url, executablePath);
      const page = await browser.newPage({ acceptDownloads: false, serviceWorkers: 'block' });
      page.setDefaultTimeout(timeoutMs);
      const check = (url: string) => {
        blocked ??= refusals.get(new URL(url).host);
      };
      page.on('requestfailed', (request) => {
        if (request.isNavigationRequest() && request.frame() === page.mainFrame()) check(request.url());
      });
      page.on('response', (response) => {
        const own = response.request().isNavigationRequest() && response.frame() === page.mainFrame();
        if (own && response.headers()[REFUSED_HEADER]) check(response.url());
      });
      return { page, close: () => browser.close().finally(proxy.close) };
    } catch (error) {
      await proxy.close();
      throw error;
    }
  }

  async function close(): Promise<void> {
    const started = starting;
    starting = undefined;
    await (await started?.catch(() => undefined))?.close();
  }

  function action<Shape extends z.ZodRawShape>(
    name: (typeof browserGates)[number],
    description: string,
    shape: Shape,
    act: (page: Page, input: z.infer<z.ZodObject<Shape>>, context: GateContext) => Promise<unknown>,
  ) {
    async function run(input: z.infer<z.ZodObject<Shape>>, context: GateContext) {
      starting ??= start();
      // Without a browser there is no medium, so this failure ends the run.
      const { page } = await starting.catch(async (error) => {
        await close();
        throw error;
      });
      blocked = undefined;
      refusals.clear();
      // A script in the page can hang past Playwright's own timeouts. Only closing the browser ends it.
      const signal = AbortSignal.any([context.signal, AbortSignal.timeout(timeoutMs + 2000)]);
      signal.addEventListener('abort', close);
      try {
        const value = await act(page, input, context);
        if (blocked) throw blocked;
        return value;
      } catch (error) {
        if (blocked || error instanceof ConclaveError || context.signal.aborted) throw blocked ?? error;
        if (signal.aborted) throw new GateError('page_hung', 'The page stopped answering, and was closed.');
        throw new GateError('browser_failed', clip(stripVTControlCharacters(errorInfo(error).message), 400));
      } finally {
        signal.removeEventListener('abort', close);
      }
    }
    return makeGate({ name, description, input: z.strictObject(shape), run });
  }

  /** Where an action has led. The picture is only for people, so failing to take it fails nothing. */
  async function where(page: Page, context: GateContext) {
    await page.waitForLoadState('domcontentloaded');
    context.attach({ image: await screenshotOf(page, PICTURE_MS).catch(() => undefined) });
    return { url: page.url(), title: await page.title() };
  }

  const gates = [
    action(
      'goto',
      `Open a URL on ${options.allow.join(', ')}. Returns {url, title, status}.`,
      { url: z.url().describe('The whole address') },
      async (page, { url }, context) => {
        await allowList.admit(new URL(url));
        const response = await page.goto(url);
        return { ...(await where(page, context)), status: response?.status() ?? null };
      },
    ),
    action('click', 'Click an element. Returns {url, title}.', { selector }, async (page, input, context) => {
      await page.locator(input.selector).first().click();
      return where(page, context);
    }),
    action(
      'fill',
      'Replace the text of a field.',
      { selector, text: z.string().describe('The new text') },
      (page, input) => page.locator(input.selector).first().fill(input.text),
    ),
    action(
      'press',
      'Press a key in an element. Returns {url, title}.',
      { selector, key: z.string().describe('Such as Enter') },
      async (page, input, context) => {
        await page.locator(input.selector).first().press(input.key);
        return where(page, context);
      },
    ),
    action(
      'page_text',
      'The visible text of the page, or of one element.',
      { selector: selector.default('body') },
      async (page, input) => head(await page.locator(input.selector).first().innerText(), MAX_TEXT),
    ),
    action(
      'page_outline',
      "The page's headings, links, buttons and fields, as an outline.",
      {},
      async (page) => head(await page.locator('body').ariaSnapshot(), MAX_TEXT),
    ),
    action(
      'evaluate',
      'Evaluate an expression in the page, and return its value.',
      { expression: z.string().describe('JavaScript, such as document.title') },
      (page, { expression }) => page.evaluate(expression),
    ),
    action(
      'screenshot',
      'Take a picture of the page. You see it after your code has run.',
      {},
      async (page, _, context) => {
        const image = await screenshotOf(page);
        context.attach({ image });
        context.show({ images: [image] });
        return 'The picture is attached.';
      },
    ),
  ];
  return { gates, note, close };
}

async function screenshotOf(page: Page, timeout?: number): Promise<string> {
  const picture = await page.screenshot({ type: 'jpeg', quality: 60, timeout });
  return `data:image/jpeg;base64,${picture.toString('base64')}`;
}
