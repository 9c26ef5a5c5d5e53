import type { StrandShape } from '../../model/agents/shape.ts';
import { parseRoute, type Route } from '../../protocol/index.ts';

type Flow = Pick<StrandShape, 'flow' | 'styles'>;

/** Parses a route as its strand would. It gives undefined when there is no flow, or the route does not parse. */
export function routeIn(text: string, { flow, styles }: Flow): Route | undefined {
  try {
    return flow ? parseRoute(text, styles) : undefined;
  } catch {
    return undefined;
  }
}

/** Receivers with equal keys replace each other. */
export const routeKey = (text: string, flow: Flow): string => routeIn(text, flow)?.text ?? text.trim();

/** The names in these parts of a strand's routes. */
export function namesInRoutes(strand: StrandShape, parts: ('source' | 'label' | 'target')[]): Set<string> {
  const routes = strand.genes.flatMap((gene) => ('route' in gene && routeIn(gene.route, strand)) || []);
  return new Set(
    routes.flatMap((route) => parts.flatMap((part) => route[part])).flatMap(({ values }) => values),
  );
}

/** Labels are not states. */
export const statesOf = (strand: StrandShape): string[] => [...namesInRoutes(strand, ['source', 'target'])];
