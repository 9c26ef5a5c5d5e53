// The program of an evaluation's own TypeScript scorer: scorer FILE NAME MARK
// Each line of input is an answered case. Each reply is a line that starts with MARK, and the first says that it loaded.
import { basename } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { createJiti } from 'jiti';

const [file = '', name = '', mark = ''] = process.argv.slice(2);

async function reply(work: () => Promise<unknown>): Promise<void> {
  let line: string;
  try {
    line = JSON.stringify({ value: await work() });
  } catch (error) {
    const stack = (error as Error | null)?.stack?.replaceAll(pathToFileURL(file).href, file);
    const number = stack?.split(`${file}:`)[1]?.match(/^\d+/)?.[0];
    line = JSON.stringify({ error: `${String(error)}${number ? ` (${basename(file)}:${number})` : ''}` });
  }
  process.stdout.write(`\n${mark}${line}\n`);
}

let score: unknown;
await reply(async () => {
  const exported = await createJiti(file, { tryNative: true, interopDefault: false }).import<
    Record<string, unknown>
  >(file);
  score = name ? exported[name] : (exported.score ?? exported.default ?? exported);
  if (typeof score !== 'function') throw `${basename(file)} exports no function named ${name || 'score'}.`;
});
for await (const line of createInterface(process.stdin))
  await reply(async () => (score as (facts: unknown) => unknown)(JSON.parse(line)));
// The function may have left a timer or a connection open.
process.exit();
