import { createRef } from 'react';
import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { AgentInfo } from '../../../model/agents/agent.ts';
import type { FlowGraphNode } from '../../graph/agent-flow/model.ts';
import type { Point } from '../../graph/geometry.ts';
import type { BreakpointTarget } from '../../shared/debugger.ts';

interface FlowState {
  mode: 'graph' | 'table';
  /** The camera keeps the route just taken in sight. */
  follow: boolean;
  neighboursOnly: boolean;
  /** Where the user has dragged nodes to, by agent. */
  positions: Record<string, Record<string, Point>>;
}

export const useFlow = create<FlowState>()(
  persist((): FlowState => ({ mode: 'graph', follow: false, neighboursOnly: false, positions: {} }), {
    name: 'flow',
    version: 1,
  }),
);

/** The agent that the Flow view shows: the one last picked, or else the first that is running. */
export function agentInView(agents: AgentInfo[], picked?: string): AgentInfo | undefined {
  return agents.find(({ name }) => name === picked) ?? agents.find(({ run }) => run) ?? agents[0];
}

export function moveNode(agent: string, id: string, to: Point): void {
  useFlow.setState(({ positions }) => ({
    positions: { ...positions, [agent]: { ...positions[agent], [id]: to } },
  }));
}

export function resetPositions(agent: string): void {
  useFlow.setState(({ positions: { [agent]: _, ...positions } }) => ({ positions }));
}

/** Lets the commands act on the graph in view. It is empty while there is none. */
export const shownGraph = createRef<{
  fit(): void;
  /** A program's graph has neither of these. */
  reset?(): void;
  save?(format: 'svg' | 'mermaid'): Promise<void>;
}>();

/** The gene or the state that a node of an agent's graph stands for. */
export function targetOf(agent: string, { strand, gene, title }: FlowGraphNode): BreakpointTarget {
  return gene
    ? { kind: 'gene', agent, strand, gene: gene.id }
    : { kind: 'state', agent, strand, state: title };
}
