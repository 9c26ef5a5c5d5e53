import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { arrowStyleHint, isReactive } from '../../model/agents/shape.ts';
import { comparePriorities } from '../../protocol/flow.ts';
import { parseRoute, type Route, routeAccepts } from '../../protocol/route.ts';
import { type Gene, genesOf, type Strand } from '../strand.ts';
import { checkSender } from './gene-checks.ts';

export interface PlannedReceiver {
  readonly gene: Gene<'receiver'>;
  readonly route: Route;
}

export interface PlannedSender {
  readonly gene: Gene<'sender'>;
  /** Senders with equal keys are on one route. */
  readonly routeKey: string;
  /** The receivers whose events can wake it; undefined unless it is reactive. */
  readonly hears: ReadonlySet<PlannedReceiver> | undefined;
}

/** A strand's genes in the order that they run. */
export interface StrandPlan {
  readonly flow: boolean;
  readonly receiveHooks: Gene<'hook'>[];
  readonly sendHooks: Gene<'hook'>[];
  readonly upload: Gene<'upload'> | undefined;
  readonly download: Gene<'download'> | undefined;
  /** Receivers of equal priority, lowest first. */
  readonly groups: PlannedReceiver[][];
  readonly senders: PlannedSender[];
  /** About genes that were replaced, which have the code `gene_replaced`, or that can never run. */
  readonly warnings: ErrorInfo[];
}

const noRoute = parseRoute('');

/** For a route that cannot be read, what to do if the fault may be in its arrow. */
function arrowHint(route: string, { styles, language }: Strand): string | undefined {
  const [style] = styles;
  if (!style) return arrowStyleHint(language);
  const isMisspelt = /\w\s*(->|=>|→)/.test(route);
  return isMisspelt ? `Write the arrow as ${style.stem}${style.stem}${style.tip}.` : undefined;
}

/** Throws `bad_sender`. Anything that Summoner would load gets no more than a warning. */
export function planStrand(strand: Strand): StrandPlan {
  const warnings: ErrorInfo[] = [];
  const warn = ({ shape }: Gene, problem: string, hint?: string, code = 'dead_gene') => {
    const message = `The ${shape.kind} "${shape.id}" ${problem}`;
    warnings.push({ code, message, hint, where: shape.source });
  };
  const routeOf = (gene: Gene<'receiver' | 'sender'>, matters: boolean): Route | undefined => {
    try {
      return strand.flow ? parseRoute(gene.shape.route, strand.styles) : undefined;
    } catch (error) {
      const { message, hint } = errorInfo(error);
      const remedy = arrowHint(gene.shape.route, strand) ?? hint;
      if (matters) warn(gene, `will never run. ${message}`, remedy);
      return undefined;
    }
  };

  // Sources that were fused keep their own receivers: which of them survive was decided in the fuse.
  const realms = [...new Set(strand.genes.map((gene) => gene.realm))];
  const byRoute = new Map<string, PlannedReceiver>();
  for (const gene of genesOf(strand, 'receiver')) {
    const route = routeOf(gene, true);
    if (route?.text === '') {
      warn(
        gene,
        'will never run: with a flow, an empty route accepts no state.',
        'Use "/all" to accept any.',
      );
    }
    const key = `${realms.indexOf(gene.realm)} ${route?.text ?? gene.shape.route.trim()}`;
    const earlier = byRoute.get(key)?.gene.shape.id;
    if (earlier)
      warn(
        gene,
        `replaces "${earlier}", which has the same route.`,
        'Give each its own route.',
        'gene_replaced',
      );
    byRoute.set(key, { gene, route: route ?? noRoute });
  }
  const receivers = [...byRoute.values()];

  const senders = genesOf(strand, 'sender').map((gene): PlannedSender => {
    checkSender(gene.shape, strand.flow);
    const reactive = isReactive(gene.shape);
    const route = routeOf(gene, reactive);
    const heard = receivers.filter((receiver) => route && routeAccepts(route, receiver.route));
    return {
      gene,
      routeKey: route?.text ?? gene.shape.route.trim(),
      hears: reactive ? new Set(heard) : undefined,
    };
  });

  const stateHandler = <Kind extends 'upload' | 'download'>(kind: Kind) => {
    const genes = genesOf(strand, kind);
    for (const gene of genes.slice(0, -1))
      warn(gene, `is replaced by a later ${kind}.`, undefined, 'gene_replaced');
    const last = genes.at(-1);
    if (strand.flow || !last) return last;
    warn(last, 'will never run: without a flow, every receiver gets every message.', 'Turn the flow on.');
    return undefined;
  };
  const hooks = genesOf(strand, 'hook').sort((a, b) => comparePriorities(a.shape.priority, b.shape.priority));
  receivers.sort((a, b) => comparePriorities(a.gene.shape.priority, b.gene.shape.priority));
  return {
    flow: strand.flow,
    receiveHooks: hooks.filter((hook) => hook.shape.direction === 'receive'),
    sendHooks: hooks.filter((hook) => hook.shape.direction === 'send'),
    upload: stateHandler('upload'),
    download: stateHandler('download'),
    groups: [...Map.groupBy(receivers, ({ gene }) => gene.shape.priority.join()).values()],
    senders: [...Map.groupBy(senders, (sender) => sender.routeKey).values()].flat(),
    warnings,
  };
}
