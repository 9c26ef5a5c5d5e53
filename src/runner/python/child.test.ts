import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeAgentFiles } from '../../main/host/agents/test-support/agents.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { startChild } from './child.ts';

test('a script that fails while its runtime is still loading has its own error reported', async () => {
  const script = `import atexit
atexit.register(lambda: open("ended", "w").close())
import no_such_package`;
  const folder = writeAgentFiles(join(testWorkspace().agents, 'agent_Early'), { 'agent.py': script });
  const source = { file: join(folder, 'agent.py'), args: [], env: process.env, stdin: false };
  const child = await startChild('python3', source, folder);
  // This thread stays blocked until Python has gone, as it is while it loads modules.
  const block = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  for (let tries = 0; tries < 1000 && !existsSync(join(folder, 'ended')); tries++) block(20);
  block(200);
  expect(await child.ended).toMatchObject({ code: 'missing_package' });
});
