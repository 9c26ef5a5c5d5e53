import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readText, writeAtomically } from '../base/node/files.ts';
import { packageRoot } from '../base/node/paths.ts';
import type { Workspace } from './workspace.ts';

const example = join(packageRoot, 'evals', 'triage');

/**
 * Gives the workspace the demo's evaluation of `agent`, unless it has that already, edited or not. Where the user has
 * other files under its name, they are left alone and it takes another.
 */
export function placeExampleEvaluation({ root }: Workspace, agent: string): void {
  const definition = readText(`${example}.yaml`).replace('agent: Triage', `agent: ${agent}`);
  const label = /^description: .*/m.exec(definition)?.[0] ?? '';
  for (let attempt = 0; ; attempt++) {
    const name = attempt === 0 ? 'triage' : `demo-triage${attempt > 1 ? `-${attempt}` : ''}`;
    const path = join(root, 'evals', name);
    if (existsSync(`${path}.yaml`)) {
      const lines = readText(`${path}.yaml`).split(/\r?\n/);
      if (lines.includes(label) && lines.includes(`agent: ${agent}`)) return;
    } else if (!existsSync(`${path}.csv`)) {
      writeAtomically(`${path}.csv`, readText(`${example}.csv`));
      writeAtomically(`${path}.yaml`, definition.replace('triage.csv', `${name}.csv`));
      return;
    }
  }
}
