import { withoutFused } from '../../model/dna/changes.ts';
import { KEEP_ALL } from '../../model/dna/plan.ts';
import type { Fix } from '../../model/dna/views.ts';
import { llmAgentsOf } from '../llm-genes/find.ts';
import type { Clash, Group, Placed } from '../merge/compose.ts';
import type { Merge, MergedStrand, PlannedGene } from '../merge/merge.ts';
import { conditionsIn } from '../parse/conditions.ts';
import { callArguments, spansWithin } from '../parse/syntax.ts';
import { resolve } from '../parse/values.ts';
import { routeIn } from '../read/routes.ts';
import { type CheckResult, dropFix, fix, listed, named, placeOfGene } from './finding.ts';

type Gene = Placed<PlannedGene>;
type Pipeline = Group<PlannedGene>;

const unfuseFix = ({ wiring }: Merge, strand: string) =>
  fix(`Run ${strand} side by side`, { type: 'fuses', value: withoutFused(wiring.fuses, strand) });

function describe({ kind, subject, strands, winner }: Clash): [title: string, consequence: string] {
  const who = listed(strands);
  const losers = listed(strands.filter((strand) => strand !== winner).map((strand) => `${strand}'s`));
  const all = winner === KEEP_ALL;
  switch (kind) {
    case 'route':
      return [
        `${who} have a receiver on ${subject ? `the route ${subject}` : 'the empty route'}`,
        all
          ? 'Each runs, so one message may get several answers.'
          : `${winner}'s replaces ${losers}, which never runs.`,
      ];
    case 'hook':
      return [
        `${who} have a ${subject.replace(' ()', ' hook with no priority').replace(' (', ' hook at priority (')}`,
        all
          ? 'Each runs, in the order of the chain.'
          : `${winner}'s replaces ${losers}, so what that checks or adds is lost.`,
      ];
    case 'state':
      return [
        `${who} have their own state handlers`,
        `Only ${winner}'s states count, so ${losers} receivers run only where those open them.`,
      ];
    case 'style':
      return [
        `${who} write the arrow ${subject} differently`,
        `${winner}'s style is tried first, so ${losers} routes may be misread.`,
      ];
  }
}

export function clashes(group: Pipeline, merge: Merge): CheckResult[] {
  return group.clashes.map((clash) => {
    const [title, consequence] = describe(clash);
    const keep = (label: string, value: string): Fix => ({
      ...fix(label, { type: 'winner', clash: clash.id, value }),
      chosen: clash.chosen && clash.winner === value,
    });
    const moved = clash.kind === 'route' ? clash.genes.at(-1) : undefined;
    const initial = clash.subject;
    return {
      kind: `${clash.kind}_clash`,
      subject: `${group.name}:${clash.subject}`,
      title,
      consequence,
      strands: clash.strands,
      genes: clash.genes,
      settled: clash.chosen,
      fixes: [
        ...clash.strands.map((strand) => keep(`Keep ${strand}'s`, strand)),
        ...(clash.kind === 'route' || clash.kind === 'hook'
          ? [keep(clash.strands.length > 2 ? 'Keep all' : 'Keep both', KEEP_ALL)]
          : []),
        ...(moved
          ? [
              fix(
                `Give ${clash.strands.at(-1)}'s another route`,
                { type: 'route', gene: moved, value: initial },
                { label: 'Route', initial },
              ),
            ]
          : []),
        unfuseFix(merge, clash.strands.at(-1) ?? ''),
      ],
    };
  });
}

/** In a fuse with a flow, the routes that were only labels become gates. */
export function flowClashes(group: Pipeline, merge: Merge): CheckResult[] {
  const [style] = group.styles;
  return group.genes.flatMap((gene): CheckResult[] => {
    const { shape } = gene;
    if (!group.flow || shape.kind !== 'receiver' || gene.gene.owner.analysis.shape.flow) return [];
    if (routeIn(shape.route, group)?.isInitial) return [];
    const label = /[A-Za-z_]\w*/.exec(`${shape.route} ${shape.name}`)?.[0] ?? 'heard';
    const always = style && `${style.stem.repeat(2)}${style.tip} ${label}`;
    return [
      {
        kind: 'flow_clash',
        subject: gene.key,
        title: `${named(gene)} was written for an agent with no flow`,
        consequence: 'Its route is now a state that must be occupied, so it no longer gets every message.',
        strands: [gene.strand],
        genes: [gene.key],
        where: placeOfGene(gene),
        fixes: [
          ...(always
            ? [fix('Run it for every message', { type: 'route', gene: gene.key, value: always })]
            : []),
          unfuseFix(merge, gene.strand),
          dropFix(gene),
        ],
      },
    ];
  });
}

/** The messages that a receiver picks out, such as `op "ping"`. With none, it takes every message. */
function topicsOf({ gene: { parsed } }: Gene): string[] {
  const { module } = parsed.file;
  const { statement, handler = statement, call } = parsed.registration;
  const options = callArguments(call).slice(1, -1);
  const schemas = options
    .flatMap((option) => spansWithin(module.references, option))
    .flatMap((use) => resolve(use, module.constants) ?? []);
  const conditions = conditionsIn(module, [statement, handler, ...schemas]);
  return [...new Set(conditions.map(({ field, value }) => `${field} ${JSON.stringify(value)}`))];
}

export function doubleAnswers({ groups }: Merge): CheckResult[] {
  const answering = groups.flatMap((group) => {
    const speakers = new Set(
      group.genes.filter(({ shape }) => shape.kind === 'sender').map(({ strand }) => strand),
    );
    return group.genes
      .filter(({ shape, strand }) => shape.kind === 'receiver' && speakers.has(strand))
      .flatMap((gene) => {
        const topics = topicsOf(gene);
        const takesAll = topics.length === 0 && !group.flow;
        return (takesAll ? [''] : topics).map((topic) => ({ topic, gene }));
      });
  });
  const sets = [...Map.groupBy(answering, ({ topic }) => topic)].map(([topic, all]) => ({
    topic,
    genes: all.map(({ gene }) => gene),
  }));
  const byGenes = Map.groupBy(sets, ({ genes }) => genes.map(({ key }) => key).join(' '));

  return [...byGenes].flatMap(([subject, [{ topic, genes } = { topic: '', genes: [] }]]): CheckResult[] => {
    const strands = [...new Set(genes.map(({ strand }) => strand))];
    if (strands.length < 2) return [];
    return [
      {
        kind: 'double_answer',
        subject,
        title: `${listed(strands)} ${strands.length > 2 ? 'all' : 'both'} handle ${topic ? `messages with ${topic}` : 'every message'}`,
        consequence: 'One message may get an answer from each.',
        strands,
        genes: genes.map(({ key }) => key),
        fixes: genes.map(dropFix),
      },
    ];
  });
}

/** An ask gets one answer, so of the genes that take any payload only the first answers to the agent's name. */
export function shadowedAnswers({ groups, strands }: Merge): CheckResult[] {
  const takesAll = groups
    .flatMap(({ genes }) => genes)
    .filter(({ shape }) => shape.kind === 'answer' && !shape.schema);
  // A parent that a cantrip has as a gate is meant to be asked by its own name.
  const isGate = ({ strand }: Gene) =>
    strands.some(({ analysis }) =>
      analysis.code.some(
        ({ text }) => text.includes('agentGate') && new RegExp(`agent: ['"]${strand}['"]`).test(text),
      ),
    );
  const [first, ...later] = takesAll;
  if (!first) return [];
  return later
    .filter((gene) => gene.strand === first.strand || !isGate(gene))
    .map((gene) => {
      const isOwnFirst = takesAll.find(({ strand }) => strand === gene.strand) === gene;
      return {
        kind: 'double_answer',
        subject: `${first.key} ${gene.key}`,
        title: `${named(first)} and ${named(gene)} both answer any ask`,
        consequence: isOwnFirst
          ? `${first.strand} answers what this agent is asked, and ${gene.strand} only asks that name ${gene.strand}.`
          : 'The later one never runs, unless the earlier is given a schema.',
        strands: [...new Set([first.strand, gene.strand])],
        genes: [first.key, gene.key],
        fixes: [first, gene].map(dropFix),
      };
    });
}

export function sharedInput({ strands, wiring, plan }: Merge): CheckResult[] {
  const readers = strands.filter(({ readsStdin }) => readsStdin).map(({ name }) => name);
  if (readers.length < 2) return [];
  const chosen = plan.stdin === wiring.stdin;
  return [
    {
      kind: 'shared_stdin',
      subject: 'stdin',
      title: `${listed(readers)} read standard input`,
      consequence: `Only ${wiring.stdin} gets what is typed.`,
      strands: readers,
      genes: [],
      settled: chosen,
      fixes: readers.map((value) => ({
        ...fix(`Give it to ${value}`, { type: 'stdin', value }),
        chosen: chosen && value === wiring.stdin,
      })),
    },
  ];
}

/** A project that neither joins the relay nor is served has nothing to run beside other strands. */
export function plainProgram(
  { name, analysis: { source, code } }: MergedStrand,
  { strands }: Merge,
): CheckResult[] {
  const isPlain =
    (source.start ?? llmAgentsOf(source)[0]) &&
    !source.start?.serve &&
    !code.some(({ module }) => module.client);
  if (!isPlain || strands.length < 2) return [];
  return [
    {
      kind: 'plain_program',
      subject: name,
      title: `${name} is an ordinary program, and cannot run beside other strands`,
      consequence:
        'It can give tools and paragraphs as it is. To be a strand, it needs "serve" in its agent.json.',
      strands: [name],
      genes: [],
      fixes: [fix(`Only take from ${name}`, { type: 'runs', strand: name, value: false })],
    },
  ];
}
