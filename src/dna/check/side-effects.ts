import { geneKey, splitGeneKey } from '../../model/dna/plan.ts';
import { GONE } from '../merge/follow-hooks.ts';
import type { Merge, MergedStrand } from '../merge/merge.ts';
import { routeKey } from '../read/routes.ts';
import { type CheckResult, dropFixes, fix, listed, placeOf } from './finding.ts';

/** Hooks that are shared with other strands, but that no longer run for them. */
export function unsharedHooks({ wiring, groups, strands, plan }: Merge): CheckResult[] {
  const running = new Set(groups.flatMap(({ hooks }) => [...hooks.receive, ...hooks.send]));
  return Object.entries(wiring.shared_hooks).flatMap(([key, sharedWith]): CheckResult[] => {
    const { strand, id } = splitGeneKey(key);
    const owner = strands.find(({ name }) => name === strand);
    const guarded = sharedWith.filter((name) => strands.some((each) => each.name === name));
    if (!owner || guarded.length === 0 || running.has(key) || plan.genes[key]?.dropped) return [];
    const others = [...owner.genes.keys()]
      .map((each) => geneKey(strand, each))
      .filter((each) => running.has(each));
    const isReplaced = others.some((other) =>
      guarded.every((name) => plan.genes[other]?.sharedWith?.includes(name)),
    );
    if (isReplaced) return [];
    const isOverridden = owner.genes.get(id)?.shape.kind === 'hook';
    return [
      {
        kind: 'unshared_hook',
        subject: key,
        title: `${strand}'s hook ${id.replace(GONE, '')} no longer runs for ${listed(guarded)}`,
        consequence: `${isOverridden ? 'Another hook replaces it in the fuse' : `${strand} has no such hook now`}, so what it checked or added is lost.`,
        strands: [strand, ...guarded],
        genes: owner.cards.has(id) ? [key] : [],
        fixes: [
          ...others.map((gene) =>
            fix(`Share ${splitGeneKey(gene).id} instead`, {
              type: 'share',
              gene,
              value: [...(wiring.shared_hooks[gene] ?? []), ...guarded],
            }),
          ),
          fix('Stop sharing it', { type: 'share', gene: key, value: [] }),
        ],
      },
    ];
  });
}

/** Renamings that made one state of two, without being asked to. */
export function joinedStates({ name, renamings }: MergedStrand, { plan }: Merge): CheckResult[] {
  return renamings.flatMap(({ collisions }, step) =>
    (plan.strands[name]?.renamings?.[step]?.join ? [] : collisions).map(([from, to]) => ({
      kind: 'joined_states',
      subject: `${name}:${from}:${to}`,
      title: `${name}'s ${from} was renamed to ${to}, which it already had`,
      consequence:
        'The two are now one state, in which the receivers of both run. Undo the renaming to keep them apart.',
      strands: [name],
      genes: [],
      fixes: [],
    })),
  );
}

/** Receivers that the plan has put on one route, where only the last is kept. */
export function replacedReceivers({ name, genes, cards, analysis }: MergedStrand): CheckResult[] {
  const receivers = [...genes].flatMap(([id, gene]) =>
    gene.shape.kind === 'receiver' ? [{ id, gene, route: gene.shape.route }] : [],
  );
  const routeInParent = (id: string) => {
    const shape = cards.get(id)?.parent?.shape;
    return shape?.kind === 'receiver' ? routeKey(shape.route, analysis.shape) : id;
  };
  return [...Map.groupBy(receivers, ({ route }) => routeKey(route, analysis.shape))].flatMap(
    ([route, rivals]): CheckResult[] => {
      if (new Set(rivals.map(({ id }) => routeInParent(id))).size < 2) return [];
      const last = rivals.reduce((a, b) =>
        analysis.genes.indexOf(a.gene) > analysis.genes.indexOf(b.gene) ? a : b,
      );
      const keys = rivals.map(({ id }) => geneKey(name, id));
      const losers = rivals.filter((each) => each !== last).map(({ id }) => id);
      return [
        {
          kind: 'replaced_gene',
          subject: `${name}:${route}`,
          title: `${name}'s ${last.id} replaces ${listed(losers)}`,
          consequence: `They have the same route, so only ${last.id} runs.`,
          strands: [name],
          genes: keys,
          where: placeOf(name, last.gene.file, last.gene.registration.call.line),
          fixes: [
            fix(
              `Give ${last.id} another route`,
              { type: 'route', gene: geneKey(name, last.id), value: last.route },
              { label: 'Route', initial: last.route },
            ),
            ...dropFixes(keys),
          ],
        },
      ];
    },
  );
}
