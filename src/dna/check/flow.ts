import { errorInfo } from '../../base/errors.ts';
import { arrowStyleHint, isReactive } from '../../model/agents/shape.ts';
import type { OptionChanges } from '../../model/dna/plan.ts';
import { accepts, type FlowNode, parseNode } from '../../protocol/node.ts';
import { parseRoute, type Route, routeAccepts } from '../../protocol/route.ts';
import { type Group, groupShape, type Placed } from '../merge/compose.ts';
import type { PlannedGene } from '../merge/merge.ts';
import type { EventSite, ShapeOf } from '../parse/module.ts';
import { hasComputedRoute } from '../parse/registration.ts';
import { ancestry } from '../parse/syntax.ts';
import { type Analysis, geneSpans, type ParsedGene } from '../read/analyse.ts';
import { routeIn, statesOf } from '../read/routes.ts';
import { findStateNames, type StateName } from '../read/state-names.ts';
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
function senderFault({ gene }: Gene, sender: ShapeOf<'sender'>): [string, OptionChanges] | undefined {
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
      if (parseRoute(shape.route, group.styles).text) return [];
      const consequence = 'It never runs: in a flow, a receiver needs a state to wait in, or an arrow.';
      return [
        {
          ...common,
          title: `${named(gene)} has an empty route`,
          consequence,
          fixes: [routeFix(gene, shape.route), dropFix(gene)],
        },
      ];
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

interface Receiver {
  gene: Gene;
  route: Route;
}

function receiversOf(group: Pipeline): Receiver[] {
  return group.genes.flatMap((gene) => {
    const route = gene.shape.kind === 'receiver' ? routeIn(gene.shape.route, group) : undefined;
    return route ? [{ gene, route }] : [];
  });
}

/** Tells the events that a receiver can return: those made in its own code, or in any helper of its strand. */
function eventFinder({ code, genes }: Analysis): (gene: ParsedGene) => EventSite[] {
  const spansOf = (gene: ParsedGene) => [
    ...geneSpans(gene),
    ...(gene.registration.handler ? [gene.registration.handler] : []),
  ];
  const geneCode = new Set(genes.flatMap(spansOf));
  const sites = code.flatMap(({ module }) => module.outcomes);
  const held = sites.flatMap((site) =>
    ancestry(site.node)
      .filter((node) => geneCode.has(node))
      .map((span) => ({ span, site })),
  );
  const bySpan = Map.groupBy(held, ({ span }) => span);
  const inGenes = new Set(held.map(({ site }) => site));
  const inHelpers = sites.filter((site) => !inGenes.has(site));
  const kindsInHelpers = [
    ...new Map(inHelpers.map((site) => [`${site.action} ${site.trigger}`, site])).values(),
  ];
  return (gene) => [
    ...kindsInHelpers,
    ...spansOf(gene)
      .flatMap((span) => bySpan.get(span) ?? [])
      .map(({ site }) => site),
  ];
}

const ANY_STATE = '*';

/** The states that a gate accepts by name, or `ANY_STATE` for one such as `/all` that does not list them. */
const acceptedNames = ({ kind, values }: FlowNode): readonly string[] =>
  kind === 'plain' || kind === 'oneof' ? values : [ANY_STATE];

/** Indexes receivers by one part of their routes. The result gives those that may match a node there. */
function indexBy(receivers: Receiver[], part: 'source' | 'label' | 'target'): (node: FlowNode) => Receiver[] {
  const entries = receivers.flatMap((receiver) =>
    receiver.route[part].flatMap(acceptedNames).map((name) => ({ name, receiver })),
  );
  const byName = Map.groupBy(entries, ({ name }) => name);
  return (node) =>
    acceptedNames(node).includes(ANY_STATE)
      ? receivers
      : [...node.values, ANY_STATE].flatMap((name) => byName.get(name) ?? []).map(({ receiver }) => receiver);
}

/** Any state that the code spells out may be where it starts. So may one in a constant that routes are made from. */
function mayBeStart({ role, node, state }: StateName): boolean {
  const isConstant =
    node.text === state && /^(assignment|variable_declarator)$/.test(node.parent?.parent?.type ?? '');
  return role === 'state' || role === 'other' || isConstant;
}

export function statesNeverReached(group: Pipeline): CheckResult[] {
  if (!group.flow || group.genes.some((gene) => gene.shape.kind === 'receiver' && isComputed(gene)))
    return [];
  const receivers = receiversOf(group);
  const states = new Set(statesOf(groupShape(group)));
  const uploader = group.genes.find(({ shape }) => shape.kind === 'upload')?.gene.owner;
  const spelled = uploader ? findStateNames(uploader.analysis, states).filter(mayBeStart) : [];
  if (uploader && spelled.length === 0) return [];

  const reached = new Map<string, FlowNode>();
  const reach = (nodes: readonly FlowNode[]) => {
    for (const node of nodes) reached.set(node.text, node);
  };
  reach(spelled.filter(({ state }) => /^[A-Za-z_]\w*$/.test(state)).map(({ state }) => parseNode(state)));
  const opened = new Set(receivers.filter(({ route }) => route.isInitial));
  if (uploader) for (const { route } of opened) reach([...route.label, ...route.target]);
  const waitingIn = indexBy(receivers, 'source');
  // A map's iterator also visits what is added on the way, so each state is followed once.
  for (const state of reached.values()) {
    for (const receiver of waitingIn(state)) {
      const { source, label, target } = receiver.route;
      if (opened.has(receiver) || !source.some((gate) => accepts(gate, state))) continue;
      opened.add(receiver);
      reach([...label, ...target]);
    }
  }

  // A receiver from a strand with no flow has a finding of its own.
  const shut = receivers.filter(
    (receiver) =>
      receiver.route.text && !opened.has(receiver) && receiver.gene.gene.owner.analysis.shape.flow,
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
  const finders = new Map(
    [...new Set(receivers.map(({ gene }) => gene.gene.owner))].map((owner) => [
      owner,
      eventFinder(owner.analysis),
    ]),
  );
  const eventsOf = ({ gene: { gene } }: Receiver) => finders.get(gene.owner)?.(gene.parsed) ?? [];
  const indexes = (['source', 'label', 'target'] as const).map((part) => ({
    part,
    find: indexBy(receivers, part),
  }));
  /** A receiver must match every node of the route, so the node with the fewest matches bounds the search. */
  const candidatesFor = (route: Route) =>
    indexes
      .flatMap(({ part, find }) => route[part].map(find))
      .reduce((fewest, next) => (next.length < fewest.length ? next : fewest), receivers);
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
    const candidates = own ? candidatesFor(own) : [];
    const isHeard = ({ route }: Receiver) => own !== undefined && routeAccepts(own, route);
    const passes = ({ action, trigger }: EventSite) =>
      (shape.onActions?.includes(action) ?? true) &&
      (trigger === undefined || (shape.onTriggers?.includes(trigger) ?? true));
    if (candidates.some((receiver) => isHeard(receiver) && eventsOf(receiver).some(passes))) return [];
    const consequence = !candidates.some(isHeard)
      ? "No receiver's route matches its own, so it never sends."
      : 'No receiver on its route returns an action and trigger that it waits for, so it never sends.';
    return [{ ...common, consequence, fixes: [routeFix(gene, shape.route), dropFix(gene)] }];
  });
}
