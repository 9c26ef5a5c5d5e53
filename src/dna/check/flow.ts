import { errorInfo } from '../../base/errors.ts';
import { arrowStyleHint, isReactive } from '../../model/agents/shape.ts';
import type { GeneOptions } from '../../model/dna/plan.ts';
import { accepts, type FlowNode, parseNode } from '../../protocol/node.ts';
import { parseRoute, type Route, routeAccepts } from '../../protocol/route.ts';
import { stateLiterals } from '../edit/states.ts';
import { type Group, groupShape, type Placed } from '../merge/compose.ts';
import type { PlannedGene } from '../merge/merge.ts';
import type { EventSite, ShapeOf } from '../parse/module.ts';
import { hasComputedRoute } from '../parse/registration.ts';
import { contains } from '../parse/syntax.ts';
import { geneSpans } from '../read/analyse.ts';
import { routeIn, statesOf } from '../read/routes.ts';
import { type CheckResult, dropFix, fix, listed, named, placeOfGene } from './finding.ts';

type Gene = Placed<PlannedGene>;
type Pipeline = Group<PlannedGene>;

const about = (gene: Gene) => ({
  subject: gene.key,
  strands: [gene.strand],
  genes: [gene.key],
  where: placeOfGene(gene),
});
const isComputed = ({ gene: { parsed } }: Gene) =>
  hasComputedRoute(parsed.registration, parsed.file.module.constants);
const routeFix = (gene: Gene, initial: string) =>
  fix('Change its route', { type: 'route', gene: gene.key, value: initial }, { label: 'Route', initial });

/** What the runtime refuses in a sender's options, with the options that would mend it. */
function senderFault({ gene }: Gene, sender: ShapeOf<'sender'>): [string, GeneOptions] | undefined {
  const { options } = gene.parsed.registration;
  // An option that is computed is there, though its value is unknown.
  const filtered = isReactive(sender) || options.has('onTriggers') || options.has('onActions');
  const noData = { useData: null, dataMode: null, whenData: null };
  if (isReactive(sender) && !gene.owner.analysis.shape.flow) {
    return ['waits for events, but its strand has no flow', { onActions: null, onTriggers: null, ...noData }];
  }
  if (sender.useData && !filtered) return ['uses event data, but names no action or trigger', noData];
  if (!sender.useData && (sender.dataMode ?? sender.whenData))
    return ['has options for event data, but uses none', noData];
  if (sender.every !== undefined && sender.every <= 0)
    return ['has a period of zero or less', { every: null, runWhile: null }];
  if (sender.runWhile !== undefined && !options.has('every'))
    return ['has a guard, but no period', { runWhile: null }];
  return undefined;
}

export function invalidGenes(group: Pipeline): CheckResult[] {
  return group.genes.flatMap((gene): CheckResult[] => {
    const { shape } = gene;
    const common = { kind: 'invalid_gene' as const, ...about(gene) };
    const [fault, mended] = (shape.kind === 'sender' && senderFault(gene, shape)) || [];
    if (fault && mended) {
      const fixes = [
        fix('Remove those options', { type: 'options', gene: gene.key, value: mended }),
        dropFix(gene),
      ];
      return [
        { ...common, title: `${named(gene)} ${fault}`, consequence: 'The strand will not load.', fixes },
      ];
    }
    if (shape.kind !== 'receiver' || !gene.gene.owner.analysis.shape.flow || isComputed(gene)) return [];
    try {
      parseRoute(shape.route, group.styles);
      return [];
    } catch (error) {
      const hint =
        group.styles.length > 0 ? '' : ` ${arrowStyleHint(gene.gene.owner.analysis.shape.language)}`;
      const consequence = `It never runs: ${errorInfo(error).message}${hint}`;
      return [
        {
          ...common,
          title: `${named(gene)} has a route that cannot be read`,
          consequence,
          fixes: [routeFix(gene, shape.route), dropFix(gene)],
        },
      ];
    }
  });
}

function receiversOf(group: Pipeline): { gene: Gene; route: Route }[] {
  return group.genes.flatMap((gene) => {
    const route = gene.shape.kind === 'receiver' ? routeIn(gene.shape.route, group) : undefined;
    return route ? [{ gene, route }] : [];
  });
}

/** The events that a receiver can return: those made in its own code, or in any helper of its strand. */
function outcomesOf({ gene: { parsed, owner } }: Gene): EventSite[] {
  const { code, genes } = owner.analysis;
  const spansOf = (gene: typeof parsed) => [
    ...geneSpans(gene),
    ...(gene.registration.handler ? [gene.registration.handler] : []),
  ];
  return code.flatMap((file) =>
    file.module.outcomes.filter(({ node }) => {
      const holders = genes.filter(
        (gene) => gene.file === file && spansOf(gene).some((span) => contains(span, node)),
      );
      return holders.length === 0 || holders.includes(parsed);
    }),
  );
}

export function statesNeverReached(group: Pipeline): CheckResult[] {
  if (!group.flow || group.genes.some((gene) => gene.shape.kind === 'receiver' && isComputed(gene)))
    return [];
  const receivers = receiversOf(group);
  const states = new Set(statesOf(groupShape(group)));
  const uploader = group.genes.find(({ shape }) => shape.kind === 'upload')?.gene.owner;
  // Any state that the code spells out may be where it starts.
  const spelled = uploader?.analysis.code.flatMap((file) => stateLiterals(file, states)) ?? [];
  if (uploader && spelled.length === 0) return [];

  const reached = new Map<string, FlowNode>();
  const reach = (nodes: readonly FlowNode[]) => {
    for (const node of nodes) reached.set(node.text, node);
  };
  reach(spelled.filter(({ state }) => /^[A-Za-z_]\w*$/.test(state)).map(({ state }) => parseNode(state)));
  const opens = ({ source, isInitial }: Route) =>
    isInitial || source.some((gate) => [...reached.values()].some((state) => accepts(gate, state)));
  for (let size = -1; uploader && size !== reached.size; ) {
    size = reached.size;
    for (const { route } of receivers) if (opens(route)) reach([...route.label, ...route.target]);
  }

  // A receiver from a strand with no flow has a finding of its own.
  const shut = receivers.filter(
    ({ gene, route }) => route.text && !opens(route) && gene.gene.owner.analysis.shape.flow,
  );
  const [start] = reached.keys();
  return [...Map.groupBy(shut, ({ route }) => route.source.map(({ text }) => text).join(', '))].map(
    ([state, waiting]) => {
      const genes = waiting.map(({ gene }) => gene);
      const edge = uploader && start && states.has(state) && group.styles[0];
      const route = edge && `${start} ${edge.stem.repeat(2)}${edge.tip} ${state}`;
      return {
        kind: 'unreachable_state',
        subject: `${group.name}:${state}`,
        title: `${group.name} never reaches the state ${state}`,
        consequence: `${listed(genes.map(named))} will never run.`,
        strands: [...new Set(genes.map(({ strand }) => strand))],
        genes: genes.map(({ key }) => key),
        where: genes[0] && placeOfGene(genes[0]),
        fixes: [
          ...(route
            ? [
                fix(
                  'Add a receiver that leads there',
                  { type: 'addReceiver', strand: uploader.name, value: route },
                  { label: 'Route', initial: route },
                ),
              ]
            : []),
          ...genes.map(dropFix),
        ],
      };
    },
  );
}

export function idleSenders(group: Pipeline): CheckResult[] {
  const receivers = receiversOf(group);
  const unknowable = group.genes.some((gene) => 'route' in gene.shape && isComputed(gene));
  return group.genes.flatMap((gene): CheckResult[] => {
    const { shape } = gene;
    if (shape.kind !== 'sender') return [];
    const common = { kind: 'idle_sender' as const, ...about(gene), title: `Nothing can fire ${named(gene)}` };
    if (shape.runWhile === false) {
      const fixes = [
        fix('Remove the guard', { type: 'options', gene: gene.key, value: { runWhile: null } }),
        dropFix(gene),
      ];
      return [{ ...common, consequence: 'Its guard is always false, so it never sends.', fixes }];
    }
    if (!isReactive(shape) || !gene.gene.owner.analysis.shape.flow || unknowable) return [];

    const own = routeIn(shape.route, group);
    const heard = receivers.filter(({ route }) => own && routeAccepts(own, route));
    const passes = ({ action, trigger }: EventSite) =>
      (shape.onActions?.includes(action) ?? true) &&
      (trigger === undefined || (shape.onTriggers?.includes(trigger) ?? true));
    if (heard.some((receiver) => outcomesOf(receiver.gene).some(passes))) return [];
    const consequence =
      heard.length === 0
        ? "No receiver's route matches its own, so it never sends."
        : 'No receiver on its route returns an action and trigger that it waits for, so it never sends.';
    return [{ ...common, consequence, fixes: [routeFix(gene, shape.route), dropFix(gene)] }];
  });
}
