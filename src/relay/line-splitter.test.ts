import { expect, test } from 'vitest';
import { LineSearch, LineSplitter } from './line-splitter.ts';

test.each([1, 7, 16, 1000])('a search finds just the lines with its text, in chunks of %i bytes', (size) => {
  const lines = ['conclave.', 'we have. a', 'x conclave.ask conclave.', 've.', '', 'conclave', 'a conclave.'];
  const search = new LineSearch('conclave.', 3);
  const found: string[] = [];
  const splitter = new LineSplitter(
    { lineBytes: 100 },
    {
      line: (bytes, start, end) =>
        search.finds(bytes, start, end) && found.push(bytes.toString('utf8', start, end)),
      overflow() {},
    },
  );
  const stream = Buffer.from(`${lines.join('\n')}\n`);
  for (let at = 0; at < stream.length; at += size) splitter.push(stream.subarray(at, at + size));
  expect(found).toEqual(lines.filter((line) => line.includes('conclave.')));
});
