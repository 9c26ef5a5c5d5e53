import type { Box, Point, Size } from '../geometry.ts';

export interface LayoutInput {
  nodes: readonly (Size & { id: string })[];
  /** A `back` edge runs against the direction: it is placed as if it were reversed. */
  edges: readonly { id: string; source: string; target: string; back?: boolean }[];
  /** Between neighbours in a layer, and between layers. */
  gap: { node: number; layer: number };
}

export interface GraphLayout extends Size {
  boxes: Map<string, Box>;
  /** Waypoints for `flowingPath`. */
  routes: Map<string, Point[]>;
}
