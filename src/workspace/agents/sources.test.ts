import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { writeAgentFiles } from '../../main/host/agents/test-support/agents.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { readAgentFolder } from './folders.ts';
import { homeOf, readSources } from './sources.ts';

test("a merged agent's source reaches into each strand, and leaves out what they write", () => {
  const source = {
    'agent.ts': "import { runMerge } from 'conclave/dna';",
    'merge.json': '{}',
    'strands/A/agent.py': 'import os, prices\nfrom lib.stock import count',
    'strands/A/prices.py': '',
    'strands/A/lib/stock.py': 'from . import shelf',
    'strands/A/lib/shelf.py': '',
    'strands/A/TRIGGERS': 'ok',
    'strands/B/agent.ts': "import './purse.ts';",
    'strands/B/purse.ts': '',
  };
  const written = { 'strands/A/dna.json': '[]', 'strands/A/unused.py': '', 'state/purse.json': '{}' };
  const folder = writeAgentFiles(join(testWorkspace().agents, 'agent_M'), { ...source, ...written });
  const found = [...readSources(readAgentFolder(folder)).keys()].map((file) => relative(folder, file));
  expect(found.sort()).toEqual(Object.keys(source).sort());
  expect(homeOf(folder, join(folder, 'strands/A/lib/stock.py'))).toBe(join(folder, 'strands/A'));
  expect(homeOf(folder, join(folder, 'agent.ts'))).toBe(folder);
});

test.each([
  ['node dist/bot.js', { 'bot.ts': "import './kit.js';", 'kit.ts': '' }],
  ['mastra dev', { 'src/mastra/index.ts': '' }],
])('the source behind "%s" leaves out the code that the program writes', (start, code) => {
  const source = { ...code, 'package.json': JSON.stringify({ scripts: { start } }) };
  const written = { 'generated/answer.js': '', 'answer.js': '', 'src/answer.py': '' };
  const folder = writeAgentFiles(join(testWorkspace().agents, 'agent_N'), { ...source, ...written });
  const found = [...readSources(readAgentFolder(folder)).keys()].map((file) => relative(folder, file));
  expect(found.sort()).toEqual(Object.keys(source).sort());
});
