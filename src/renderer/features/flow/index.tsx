import {
  CircleDot,
  Download,
  Focus,
  List,
  LocateFixed,
  Maximize,
  Network,
  RotateCcw,
  Workflow,
} from 'lucide-react';
import { lazy } from 'react';
import { api } from '../../app/api.ts';
import { inGroup, type PaletteEntry, type WindowCommand } from '../../app/commands.ts';
import type { Feature } from '../../app/feature.ts';
import { type Selection, select, useNavigation } from '../../app/navigation.ts';
import { useAgents } from '../../shared/agents.ts';
import { agentInView, shownGraph, targetOf, useFlow } from './store.ts';

const FlowDetails = lazy(() => import('./details.tsx'));

function Details({ selection }: { selection: Selection }) {
  return (selection.kind === 'gene' || selection.kind === 'state') && <FlowDetails target={selection} />;
}

const unavailable = () => !shownGraph.current?.save && "Open the Flow view on an agent's handlers first.";

const commands: Omit<WindowCommand, 'group'>[] = [
  {
    id: 'flow.fit',
    title: 'Fit the flow graph',
    icon: Maximize,
    shortcut: 'F',
    run: () => shownGraph.current?.fit(),
  },
  {
    id: 'flow.follow',
    title: 'Follow the route just taken',
    icon: LocateFixed,
    run: () => useFlow.setState(({ follow }) => ({ follow: !follow })),
  },
  {
    id: 'flow.neighbours',
    title: 'Show only the neighbours of what is picked',
    icon: Focus,
    shortcut: 'N',
    run: () => useFlow.setState(({ neighboursOnly }) => ({ neighboursOnly: !neighboursOnly })),
  },
  {
    id: 'flow.table',
    title: 'Switch between flow graph and table of routes',
    icon: List,
    shortcut: 'T',
    run: () => useFlow.setState(({ mode }) => ({ mode: mode === 'graph' ? 'table' : 'graph' })),
  },
  {
    id: 'flow.reset',
    title: 'Put dragged nodes back',
    icon: RotateCcw,
    unavailable,
    run: () => shownGraph.current?.reset?.(),
  },
  {
    id: 'flow.svg',
    title: 'Export the flow graph as SVG',
    icon: Download,
    unavailable,
    run: () => shownGraph.current?.save?.('svg'),
  },
  {
    id: 'flow.mermaid',
    title: 'Export the flow graph as Mermaid',
    icon: Download,
    unavailable,
    run: () => shownGraph.current?.save?.('mermaid'),
  },
];

/** The states and genes of the running agents, and of the one in view. */
async function search(query: string): Promise<PaletteEntry[]> {
  if (query.trim().length < 2) return [];
  const { flowModel } = await import('../../graph/agent-flow/model.ts');
  const all = useAgents.getState().agents;
  const inView = agentInView(all, useNavigation.getState().agent);
  const agents = all.filter((agent) => agent.run || agent === inView);
  const found = agents.map(async ({ name: agent }) => {
    const shape = await api.debugger.shape({ agent }).catch(() => undefined);
    const nodes = shape
      ? [...flowModel(shape).nodes.values()].filter(({ kind, gene }) => gene || kind === 'state')
      : [];
    return nodes.map((node) => ({
      id: `flow.${agent}.${node.id}`,
      title: `${node.gene?.id ?? node.title} in ${agent}`,
      group: node.gene ? 'Genes' : 'States',
      icon: node.gene ? Workflow : CircleDot,
      run: () => select(targetOf(agent, node), 'flow'),
    }));
  });
  return (await Promise.all(found)).flat();
}

export const feature: Feature = {
  views: [
    {
      id: 'flow',
      title: 'Flow',
      icon: Workflow,
      order: 50,
      component: lazy(() => import('./flow-view.tsx')),
    },
    {
      id: 'network',
      title: 'Network',
      icon: Network,
      order: 40,
      component: lazy(() => import('./network-view.tsx')),
    },
  ],
  details: [{ order: 10, component: Details }],
  commands: inGroup('Debug', commands, 'flow'),
  search,
};
