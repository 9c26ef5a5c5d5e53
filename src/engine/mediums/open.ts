import type { Json } from '../../base/json.ts';
import type { Circle } from '../config/circle.ts';
import { conversation, type MediumSession } from './medium.ts';

/** `context` is what a parent handed over. The heavier mediums load on first use. */
export async function openMedium(circle: Circle, context: Json | undefined): Promise<MediumSession> {
  const { medium, browser } = circle;
  if (medium === 'conversation') return conversation;
  const { CodeMedium } = await import('./code.ts');
  if (medium === 'code' || !browser) return new CodeMedium(circle, context);
  const { openBrowser } = await import('./browser.ts');
  return new CodeMedium(circle, context, openBrowser(browser));
}
