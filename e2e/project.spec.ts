import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../src/base/node/paths.ts';
import { agentRow, expect, openView, test } from './support/index.ts';

test('a Python project is imported, run, forked and compared, and spans are drawn', async ({
  workspace,
  launch,
}) => {
  using model = spawn(process.execPath, [join(packageRoot, 'src/llm/test-support/stand-in.ts')]);
  const [[variables], { page, api }] = await Promise.all([once(model.stdout, 'data'), launch()]);
  workspace.write('.env', variables);
  const dialog = page.getByRole('dialog');
  const row = agentRow(page, 'lost-property');

  await page.getByRole('button', { name: 'Import…' }).click();
  await dialog.getByLabel('Folder or git URL').fill(join(packageRoot, 'e2e/fixtures/lost-property'));
  await dialog.getByRole('button', { name: 'Import' }).click();
  await row.getByRole('button', { name: 'Start' }).click();
  await dialog.getByRole('button', { name: 'Trust and start' }).click();
  await expect(row).toContainText('Exited');

  const view = await openView(page, 'Loom');
  const transcript = view.getByRole('region', { name: 'Transcript' });
  const answer = transcript.getByRole('article', { name: 'Turn 2' });
  await expect(transcript.getByRole('region', { name: 'Call to search_shelf' })).toContainText(
    'One black umbrella',
  );
  await expect(answer).toContainText('Prompt: You run the lost property office.');

  await answer.hover();
  await answer.getByRole('button', { name: 'Fork from here' }).click();
  await dialog.getByRole('radio', { name: 'Rerun' }).click();
  await dialog.getByLabel('System prompt').fill('Answer as a pirate.');
  await dialog.getByRole('button', { name: 'Fork', exact: true }).click();
  await expect(answer).toContainText('Prompt: Answer as a pirate.');

  await transcript.getByRole('button', { name: 'Compare branches' }).click();
  const comparison = view.getByRole('region', { name: 'Comparison' });
  await expect(comparison.getByRole('article', { name: 'Turn 2' })).toContainText([
    /lost property office.*One black umbrella/,
    /Answer as a pirate.*One black umbrella/,
  ]);

  // These spans were recorded from a LangGraph project. Its tool is sent as still running, and then as ended.
  const { url, token } = await api.spans.open({ port: 0 });
  const recorded = readFileSync(join(packageRoot, 'src/gateway/spans/fixtures/langgraph.json'), 'utf8');
  async function sendSpans(running?: string) {
    const { spans: scopeSpans } = JSON.parse(recorded, (_, value) =>
      running && value?.name === running && value.spanId ? { ...value, endTimeUnixNano: '0' } : value,
    );
    const resource = { attributes: [{ key: 'service.name', value: { stringValue: 'library' } }] };
    const body = JSON.stringify({ resourceSpans: [{ resource, scopeSpans }] });
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    expect((await fetch(url, { method: 'POST', headers, body })).status).toBe(200);
  }
  await sendSpans('find_book');
  const flow = await openView(page, 'Flow');
  await flow.getByRole('combobox', { name: 'Agent' }).selectOption('library');
  await expect(flow.getByRole('button', { name: /^(librarian|tools) Node/ })).toHaveCount(2);
  await expect(flow.locator('[data-running=true]')).toContainText(['find_book']);
  await sendSpans();
  await expect(flow.locator('[data-running=true]')).toHaveCount(0);
});
