import type { Json } from '../../base/json.ts';
import type { Circle } from '../circle.ts';
import { conversation, type Medium } from './medium.ts';

/** `context` is what a parent handed over. The heavier mediums load on first use. */
export async function openMedium(circle: Circle, context: Json | undefined): Promise<Medium> {
  const { medium, browser } = circle;
  if (medium === 'conversation') return conversation;
  const { CodeMedium } = await import('./code.ts');
  if (medium === 'code' || !browser) return new CodeMedium(circle, context);
  const { openBrowser } = await import('./browser.ts');
  return new CodeMedium(circle, context, openBrowser(browser));
}
