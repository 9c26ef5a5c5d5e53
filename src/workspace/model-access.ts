import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parseDotenv } from '../base/dotenv.ts';
import { readText } from '../base/node/files.ts';
import type { ModelAccess } from '../model/dna/llm-genes.ts';
import type { ProviderList } from '../model/llm/providers.ts';
import type { Workspace } from './workspace.ts';

/** What any agent of the workspace has for reaching a model. It holds names, and no value. */
export function modelAccess(
  { root }: Workspace,
  { providers, default: preferred }: ProviderList,
): ModelAccess {
  const file = join(root, '.env');
  const shared = statSync(file, { throwIfNoEntry: false })?.isFile() ? parseDotenv(readText(file), file) : {};
  const variables = Object.entries({ ...process.env, ...shared }).flatMap(([name, value]) =>
    value ? name : [],
  );
  return { providers, default: preferred, variables };
}
