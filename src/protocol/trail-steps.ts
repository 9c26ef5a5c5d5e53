import type { AgentShape, ArrowStyle, GeneShape } from '../model/agents/shape.ts';
import type { TraceStep } from '../model/debugger/trace.ts';
import type { TrailStep } from '../model/debugger/trail.ts';
import type { CausedTurn } from '../model/loom/threads.ts';
import { accepts, parseNode, parseRoute } from './index.ts';

/** Adds what the agent need not report: each gene's route and place, the receivers passed over, and the turns. */
export function explainSteps(
  { steps, shape, strand }: { steps: TraceStep[]; shape: AgentShape; strand: string },
  turns: CausedTurn[],
): TrailStep[] {
  const { genes = [], styles = [] } = shape.strands.find(({ name }) => name === strand) ?? {};
  const explained: TrailStep[] = [...steps];
  const lastDecision = steps.findLastIndex(({ type }) => type === 'receiver' || type === 'unhandled');

  const upload = steps.find((step) => step.type === 'state');
  const states = upload?.states.flatMap(({ nodes }) => nodes) ?? [];
  const closed = upload && lastDecision !== -1 ? genes.filter((gene) => isClosed(gene, styles, states)) : [];
  explained.splice(lastDecision + 1, 0, ...closed.map(({ id }) => ({ type: 'closed' as const, gene: id })));

  // A turn ran inside a receiver or a sender, so it is listed before whatever returned or was sent after it.
  for (const turn of turns) {
    const before = explained.findIndex(
      (step) =>
        (step.type === 'receiver' && (step.at ?? 0) > turn.at) ||
        (step.type === 'sent' && step.at >= turn.at),
    );
    explained.splice(before === -1 ? explained.length : before, 0, { type: 'turn', ...turn });
  }
  return explained.map((step) => {
    const gene = 'gene' in step ? genes.find(({ id }) => id === step.gene) : undefined;
    return gene ? { ...step, source: gene.source, route: 'route' in gene ? gene.route : undefined } : step;
  });
}

function isClosed(gene: GeneShape, styles: ArrowStyle[], states: string[]): boolean {
  if (gene.kind !== 'receiver') return false;
  try {
    const { isInitial, source } = parseRoute(gene.route, styles);
    return !isInitial && !source.some((gate) => states.some((state) => accepts(gate, parseNode(state))));
  } catch {
    // A route that cannot be parsed is never active.
    return true;
  }
}
