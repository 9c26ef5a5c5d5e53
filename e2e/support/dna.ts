import { expect, type Locator, type Page } from '@playwright/test';
import { openView } from './index.ts';

/** The DNA view, as a user drives it. */
export async function dnaEditor(page: Page) {
  const view = await openView(page, 'DNA');
  const region = (name: string) => view.getByRole('region', { name, exact: true });
  const parents = region('Parents');
  const result = region('Result');
  const card = (key: string, within = result) => within.getByRole('listitem', { name: key, exact: true });
  const settled = () => expect(view.getByText('Draft kept')).toBeVisible();
  const dialog = page.getByRole('dialog');

  return {
    view,
    parents,
    result,
    dialog,
    card,
    settled,
    toDo: region('To do'),
    graph: region('Flow of the result'),
    gene: region('Gene'),
    group: (name: string) => result.getByRole('region', { name, exact: true }),
    async merge(...names: string[]) {
      for (const name of names) await view.getByRole('checkbox', { name }).check();
      await view.getByRole('button', { name: `Merge ${names.length} agents` }).click();
      await settled();
    },
    /** Drags as a hand does, so that `over` can look at the target before the drop. */
    async drag(from: Locator, to: Locator, over: (target: Locator) => Promise<unknown>) {
      await from.hover();
      await page.mouse.down();
      const { x, y } = await from.boundingBox();
      await page.mouse.move(x + 8, y + 4, { steps: 2 });
      // The first move only enters the target.
      await to.hover();
      await to.hover({ position: { x: 20, y: 20 } });
      await over(to);
      await page.mouse.up();
    },
    pick: (key: string) => card(key).getByRole('button').first().click(),
    /** Selects a word in Monaco by double-clicking near the start of it, and types over it. */
    async retype(word: string, text: string) {
      // Until the line is coloured it is one token, which starts elsewhere.
      const token = region('Gene').locator('.view-line span span', { hasText: new RegExp(`^['"]?${word}`) });
      await token.dblclick({ position: { x: 16, y: 8 } });
      await page.keyboard.type(text);
      await settled();
    },
    async save(name: string) {
      await view.getByRole('button', { name: 'Save…' }).click();
      await dialog.getByLabel('Name').fill(name);
      await dialog.getByRole('button', { name: 'Save as an agent' }).click();
      await expect(dialog).toContainText(`${name} is saved`);
    },
  };
}
