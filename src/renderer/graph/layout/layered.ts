import type { ELK, ElkNode } from 'elkjs/lib/elk-api';
import type { Box, Point } from '../geometry.ts';
import { layOutQuickly } from './quick-layout.ts';
import type { GraphLayout, LayoutInput } from './types.ts';

export type LayoutEngine = Pick<ELK, 'layout'>;

/** Above this many nodes, ELK takes seconds. */
const largeGraph = 80;
/** Up to this many nodes, a symmetric layout reads better than one with straight lines. */
const smallGraph = 30;

/** Places a graph in layers, keeping nodes in the order given where that costs no crossings. */
export async function layOut(engine: LayoutEngine, input: LayoutInput): Promise<GraphLayout> {
  const { nodes, edges, gap } = input;
  if (nodes.length > largeGraph) return layOutQuickly(input);
  const placed = await engine.layout<ElkNode>({
    id: 'root',
    layoutOptions: {
      'elk.algorithm': 'layered',
      'elk.direction': 'DOWN',
      'elk.padding': '[top=0,left=0,bottom=0,right=0]',
      'elk.spacing.nodeNode': `${gap.node}`,
      'elk.spacing.componentComponent': `${gap.node * 1.5}`,
      'elk.spacing.edgeNode': '18',
      'elk.layered.spacing.nodeNodeBetweenLayers': `${gap.layer}`,
      'elk.layered.spacing.edgeNodeBetweenLayers': `${gap.layer / 2 + 2}`,
      'elk.layered.nodePlacement.bk.fixedAlignment': 'BALANCED',
      'elk.layered.considerModelOrder.strategy': 'NODES_AND_EDGES',
      'elk.edgeRouting': 'POLYLINE',
      'elk.layered.edgeRouting.polyline.slopedEdgeZoneWidth': '0',
      ...(nodes.length <= smallGraph && { 'elk.layered.nodePlacement.strategy': 'SIMPLE' }),
    },
    children: nodes.map(({ id, width, height }) => ({ id, width, height })),
    edges: edges.map(({ id, source, target, back }) => ({
      id,
      sources: [back ? target : source],
      targets: [back ? source : target],
    })),
  });

  const boxes = new Map<string, Box>();
  for (const { id, x = 0, y = 0, width = 0, height = 0 } of placed.children ?? []) {
    boxes.set(id, { x, y, width, height });
  }
  const reversed = new Set(edges.filter((edge) => edge.back).map((edge) => edge.id));
  const routes = new Map<string, Point[]>();
  for (const { id, sections = [] } of placed.edges ?? []) {
    const points = sections.flatMap((part) => [part.startPoint, ...(part.bendPoints ?? []), part.endPoint]);
    routes.set(id, reversed.has(id) ? points.reverse() : points);
  }
  return { boxes, routes, width: placed.width ?? 0, height: placed.height ?? 0 };
}
