import type { Api } from '../../api/client.ts';
import { describePlace } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import { type JsonOption, print } from '../output.ts';

export async function showPrompt({ dna }: Api, id: string, flags: JsonOption): Promise<void> {
  const { source, gene, where, isCurrent } = await dna.promptOfTurn({ id });
  print(flags, { agent: source.name, id: gene, where, current: isCurrent }, () =>
    [`${gene}, at ${describePlace(where)}`, ...(isCurrent ? [] : ['It has changed since this turn.'])].join(
      '\n',
    ),
  );
}

/** Without `--yes` it only shows the diff, since it would change the user's own source. */
export async function keepChange(
  { dna }: Api,
  id: string,
  flags: JsonOption & { yes?: boolean },
): Promise<void> {
  const { plan, notes } = await dna.editOfFork({ id });
  const { agent, root, files, digest } = await dna.editInPlace({ plan });
  const written = Boolean(flags.yes) && files.length > 0;
  if (written) await dna.saveInPlace({ plan, digest });
  const diff = files.map((file) => file.diff).join('');
  const count = `${plural(files.length, 'file')} in ${root}`;
  const outcome = written ? `Changed ${count}.` : `Would change ${count}. Add --yes to write it.`;
  print(flags, { agent, folder: root, files: files.map(({ path }) => path), diff, notes, written }, () =>
    files.length === 0 ? `${agent} has this change already.` : [diff, ...notes, outcome].join('\n'),
  );
}
