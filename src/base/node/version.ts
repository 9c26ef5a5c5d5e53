import { join } from 'node:path';
import { readJson } from './files.ts';
import { packageRoot } from './paths.ts';

export const { version } = readJson(join(packageRoot, 'package.json')) as { version: string };
