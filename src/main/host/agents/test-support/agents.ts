import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { readProcessTable } from '../../../../launch/executor/process-table.ts';
import { testHost } from '../../test-support/test-host.ts';

export function writeAgentFiles(folder: string, files: Record<string, string | Buffer | object>): string {
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    const data =
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content, null, 2);
    writeFileSync(join(folder, path), data);
  }
  return folder;
}

/** A command agent that runs a Node script. It starts in a fraction of the time that the runner takes. */
export function nodeScriptAgent(source: string, config = {}) {
  return { 'main.mjs': source, 'agent.json': { command: [process.execPath, 'main.mjs'], ...config } };
}

/** The start of a script that joins the relay as `socket`, and so stays alive. */
export const joinRelay = `
import { connect } from 'node:net';
const socket = connect(Number(process.env.CONCLAVE_PORT), process.env.CONCLAVE_HOST).resume();
`;

/** A TypeScript agent that runs `prelude`, and then only listens. */
export function listeningAgent(prelude = '') {
  return {
    'agent.ts': `import { createAgent } from 'conclave';\nconst agent = createAgent({ name: 'Test' });\n${prelude}\nagent.receive('any', () => {});\nawait agent.run();\n`,
  };
}

export async function alive(pids: number[]): Promise<number[]> {
  const table = await readProcessTable();
  return pids.filter((pid) => table.some((row) => row.pid === pid));
}

/** A real host, with short ways to write agents into its workspace and to watch them. */
export async function agentsHost(...given: Parameters<typeof testHost>) {
  const host = await testHost(...given);
  const { agents } = host.api;
  const output = async (name: string) =>
    (await agents.logs({ name, limit: 10_000 })).lines.map(({ text }) => text).join('\n');
  return {
    ...host,
    agents,
    output,
    write: (name: string, files: Parameters<typeof writeAgentFiles>[1]) =>
      writeAgentFiles(join(host.workspace.agents, `agent_${name}`), files),
    start: async (name: string) => (await agents.start({ names: [name], wait: true }))[0],
    status: (name: string) => expect.poll(async () => (await agents.get({ name })).status),
    /** Waits for a line of its output, and gives what the pattern's first group caught. */
    async printed(name: string, pattern: RegExp) {
      await expect.poll(() => output(name)).toMatch(pattern);
      return pattern.exec(await output(name))?.[1] ?? '';
    },
  };
}
