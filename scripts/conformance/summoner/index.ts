import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ConclaveError, errorInfo } from '../../../src/base/errors.ts';
import { readJson } from '../../../src/base/node/files.ts';
import type { Report } from '../report.ts';
import { checkActivation } from './activation.ts';
import type { Check, Vectors } from './case.ts';
import { checkMatch, checkNode, checkRoute, checkStyle, checkTriggers } from './syntax.ts';
import { checkDecode, checkEncode, checkRelay } from './wire.ts';

const suites: Record<string, Record<string, Check<never>>> = {
  'routes.json': { cases: checkRoute, style_cases: checkStyle },
  'matching.json': { cases: checkMatch, node_cases: checkNode },
  'triggers.json': { cases: checkTriggers },
  'activation.json': { cases: checkActivation },
  'wire.json': { encode: checkEncode, decode: checkDecode, relay: checkRelay },
};
const MAX_FILE_BYTES = 256 * 1024 * 1024;

export async function runSummoner(folder: string, report: Report): Promise<void> {
  const present = Object.entries(suites).filter(([name]) => existsSync(join(folder, name)));
  if (present.length === 0) {
    throw new ConclaveError('no_vectors', 'This folder has no vectors.', {
      where: { file: folder },
      hint: `It should hold some of ${Object.keys(suites).join(', ')}.`,
    });
  }
  for (const [name, lists] of present) {
    const file = readJson(join(folder, name), MAX_FILE_BYTES) as unknown as Vectors &
      Record<string, { id: string }[]>;
    if (!Object.keys(lists).some((list) => Array.isArray(file?.[list])))
      report.fail(name, 'It has no list of cases.');
    for (const [list, check] of Object.entries(lists)) {
      for (const vector of file?.[list] ?? []) {
        try {
          const difference = await check(vector as never, file);
          if (difference) report.differ(vector.id, difference);
          else report.pass(vector.id);
        } catch (error) {
          report.fail(vector.id, errorInfo(error).message);
        }
      }
    }
  }
}
