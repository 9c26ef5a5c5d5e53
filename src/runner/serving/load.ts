import { dirname } from 'node:path';
import { createJiti } from 'jiti';
import { ConclaveError } from '../../base/errors.ts';
import { readText } from '../../base/node/files.ts';
import type { Adapter } from './conversations.ts';
import { frameworkAdapter, mastraAgents } from './frameworks.ts';
import { askFunction } from './functions.ts';

type Module = Record<string, unknown>;

/** Imports `file`, and gives the adapter for what it calls `name`. */
export async function load(file: string, name: string): Promise<Adapter> {
  // Such projects are written for a bundler, with imports that have no extension or that use an alias.
  const jiti = createJiti(file, { tsconfigPaths: dirname(file), jsx: true, fsCache: false });
  const [first = '', ...rest] = name.split('.');
  // The added line reaches a top-level value that the file does not export.
  const unexported = `\n;export const conclaveServed = typeof ${first} === 'undefined' ? undefined : ${first};`;
  const source = readText(file, Infinity) + (first === 'default' ? '' : unexported);
  const module = (await jiti.evalModule(source, {
    filename: file,
    async: true,
    forceTranspile: true,
  })) as Module;
  const found = rest.reduce(
    (value, part) => mastraAgents(value)?.[part] ?? (value as Module | undefined)?.[part],
    module[first] ?? module.conclaveServed,
  );

  const refusal = (message: string, hint: string) =>
    new ConclaveError('cannot_serve', message, { where: { file }, hint });
  if (found === undefined)
    throw refusal(`There is no ${name} in this file once it is imported.`, 'Correct "serve" in agent.json.');
  const agents = Object.entries(mastraAgents(found) ?? {});
  if (agents.length > 1) {
    const names = agents.map(([key]) => `${name}.${key}`).join(', ');
    throw refusal(`${name} has several agents.`, `Serve one of them: ${names}.`);
  }
  const value = agents[0]?.[1] ?? found;
  const importPackage = (id: string) => jiti.import(id);
  const adapter = frameworkAdapter(value, importPackage);
  if (adapter) return adapter;
  if (typeof value === 'function') return (question) => askFunction(value, question, importPackage);
  throw refusal(
    `${name} is neither a function nor an agent, so it cannot be served.`,
    'Name a function that takes the question, or an agent of the AI SDK, Mastra, the OpenAI Agents SDK or LangGraph.',
  );
}
