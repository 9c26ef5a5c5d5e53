import { ConclaveError } from '../../../base/errors.ts';
import { digest } from '../../../dna/genome.ts';
import { changesInPlace, patchOf, writeInPlace } from '../../../dna/write/in-place.ts';
import type { InPlaceEdit } from '../../../model/dna/saving.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { FinishedMerge } from './sources.ts';

/** Works out what saving a result into its first parent would change. `write` then makes those changes. */
export function prepareInPlace(
  { agents, secrets, grants }: Core & { agents: Agents },
  { genome, result, sources, inherited }: FinishedMerge,
): InPlaceEdit & { write(shownDigest: string): void } {
  const own = sources[result.strands[0]?.source ?? 0];
  if (own?.opened.kind !== 'agent' || own.remerged) {
    throw new ConclaveError('cannot_save_in_place', 'This did not begin as one of the agents here.', {
      hint: 'Save it as a new agent.',
    });
  }
  const { agent, folder, root = folder } = agents.get(own.opened.name);
  const changes = changesInPlace(root, own.genome, genome);
  const outside = [...new Set(sources.flatMap((source) => (source !== own && source.untrusted) || []))].join(
    ', ',
  );
  const granted = inherited
    .filter((each) => each.kind === 'secret')
    .filter((each) => !each.agents.includes(agent));
  const variables = inherited
    .filter((each) => each.kind === 'variables')
    .filter((each) => each.agent !== agent);
  const now = digest(JSON.stringify(changes));
  return {
    agent,
    root,
    digest: now,
    files: changes.map((change) => ({ path: change.path, diff: secrets.mask(patchOf(change)) })),
    notes: [
      ...(outside ? [`It takes from ${outside}, so its next start asks for your trust.`] : []),
      ...granted.map(({ name }) => `It is granted the secret ${name}.`),
      ...variables.map(
        (each) => `Its .env stays as it is. Add ${each.agent}'s ${each.names.join(', ')} to it yourself.`,
      ),
    ],
    write(shownDigest) {
      if (shownDigest !== now) {
        throw new ConclaveError(
          'changed_meanwhile',
          `${agent}'s source has changed since this diff was made, so nothing was written.`,
          {
            hint: 'Look at the new diff, and save again.',
          },
        );
      }
      writeInPlace(folder, changes, outside);
      for (const { name } of granted) grants.update(name, (holders) => [...holders, agent]);
      agents.refresh();
    },
  };
}
