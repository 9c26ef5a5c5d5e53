import type { Node, NodeProps } from '@xyflow/react';
import { Sparkles } from 'lucide-react';
import { useMemo } from 'react';
import type { LlmAgentView, LlmGeneView } from '../../../../model/dna/llm-genes.ts';
import { splitGeneKey } from '../../../../model/dna/plan.ts';
import type { MergePreview } from '../../../../model/dna/views.ts';
import { Canvas } from '../../../graph/canvas.tsx';
import { arrowHead, bounds, levelCurve, type Point } from '../../../graph/geometry.ts';
import { type LayoutEngine, layOut } from '../../../graph/layout/layered.ts';
import { useGraphLayout } from '../../../graph/layout/use-graph-layout.ts';
import { hueOf } from '../../../ui/agent-name.tsx';
import { Pending } from '../../../ui/feedback/notice.tsx';
import { pickGene, useEditor } from '../store.ts';
import { findLlmGene, genesOf, iconOf } from './agents.ts';
import { useGraftTarget } from './grafting.tsx';

type AgentNode = Node<{ agent: LlmAgentView; preview: MergePreview }, 'agent'>;
type ToolNode = Node<{ gene: LlmGeneView }, 'tool'>;

const AGENT_SIZE = { width: 200, height: 58 };
/** A tool's name is set in a monospaced font, so its width is known before it is drawn. */
const toolSize = (name: string) => ({ width: Math.min(28, name.length) * 7.3 + 44, height: 28 });

/** Each agent, with an edge to each of its tools and to each agent that it hands over to or calls. */
function graphOf(preview: MergePreview, strand: string | undefined) {
  const agents = preview.strands
    .filter(({ name, runs }) => name === strand || (runs && strand === undefined))
    .flatMap(({ llmAgents }) => llmAgents);
  const links = agents.flatMap((agent) =>
    genesOf(agent, 'tool', 'handoff')
      .filter(({ status }) => status === 'kept')
      .map((gene) => {
        const id = `${agent.key} ${gene.key}`;
        const target = agents.find((other) => other !== agent && other.key === gene.target)?.key ?? id;
        return { id, source: agent.key, target, gene };
      }),
  );
  const nodes = [
    ...agents.map((agent) => ({ id: agent.key, type: 'agent', data: { agent, preview }, ...AGENT_SIZE })),
    ...links
      .filter(({ id, target }) => id === target)
      .map(({ id, gene }) => ({ id, type: 'tool', data: { gene }, ...toolSize(gene.name) })),
  ];
  return { nodes, links };
}

const turned = ({ x, y }: Point): Point => ({ x: y, y: x });

/** The layout runs downward, so it is given each node on its side and its result is turned back. */
async function layOutRightward(engine: LayoutEngine, { nodes, links }: ReturnType<typeof graphOf>) {
  const widest = Math.max(...nodes.map(({ width }) => width));
  const { boxes, routes } = await layOut(engine, {
    // With one width for all, the nodes of a layer line up on the left.
    nodes: nodes.map(({ id, height }) => ({ id, width: height, height: widest })),
    edges: links,
    gap: { node: 10, layer: 40 },
  });
  return {
    corners: new Map([...boxes].map(([id, box]) => [id, turned(box)])),
    routes: new Map([...routes].map(([id, points]) => [id, points.map(turned)])),
  };
}

/** The result's LLM agents. With `strand`, only those of that one. */
export function AgentsGraph({ preview, strand }: { preview: MergePreview; strand?: string }) {
  const picked = useEditor((editor) => editor.picked);
  const graph = useMemo(() => graphOf(preview, strand), [preview, strand]);
  const key = JSON.stringify([
    graph.nodes.map(({ id, width }) => [id, width]),
    graph.links.map(({ id }) => id),
  ]);
  const { layout, error } = useGraphLayout(key, async (engine) => ({
    ...(await layOutRightward(engine, graph)),
    key,
  }));
  if (!layout) return <Pending banner error={error} />;

  const nodes = graph.nodes.flatMap(({ width, height, ...node }) => {
    const position = layout.corners.get(node.id);
    return position ? { ...node, position, width, height, measured: { width, height } } : [];
  });
  const boxes = new Map(nodes.map(({ id, position, width, height }) => [id, { ...position, width, height }]));
  const opened = picked && findLlmGene(preview, picked)?.agent.key;
  return (
    <Canvas
      label="Agents of the result, with their tools and hand-offs"
      nodes={nodes}
      nodeTypes={nodeTypes}
      extent={bounds([...boxes.values()])}
      readableAround={boxes.get(opened ?? '') ?? [...boxes.values()][0]}
      fitKey={`${layout.key} ${picked !== undefined}`}
    >
      <svg className="canvas-lines" aria-hidden="true">
        {graph.links.map(({ id, source, gene }) => {
          const [start, ...rest] = layout.routes.get(id) ?? [];
          const [from, tip] = [boxes.get(source), rest.at(-1)];
          if (!start || !from || !tip) return null;
          const isBackward = tip.x < start.x;
          const points = [{ ...start, x: Math.min(start.x, from.x + from.width) }, ...rest];
          return (
            <g key={id} className="canvas-line dna-link" data-kind={gene.kind} style={colourOf(gene)}>
              <path d={levelCurve(isBackward ? points.toReversed() : points)} />
              {gene.target && <path className="canvas-head" d={arrowHead([{ x: start.x, y: tip.y }, tip])} />}
            </g>
          );
        })}
      </svg>
    </Canvas>
  );
}

const colourOf = ({ key, graftedFrom }: LlmGeneView) => hueOf(splitGeneKey(graftedFrom ?? key).strand);

function AgentBox({ data: { agent, preview } }: NodeProps<AgentNode>) {
  const { target, verdict } = useGraftTarget(preview, agent);
  const picked = useEditor((editor) => editor.picked === agent.key);
  const [model] = genesOf(agent, 'model');
  return (
    <div {...target} className="dna-agent-node" style={hueOf(splitGeneKey(agent.key).strand)}>
      <button type="button" aria-current={picked} onClick={() => pickGene(agent.key)}>
        <Sparkles />
        <span className="grow">
          <b className="truncate">{agent.name}</b>
          <span className="mono muted truncate">{model?.value ?? 'default model'}</span>
        </span>
      </button>
      {verdict}
    </div>
  );
}

function ToolBox({ data: { gene } }: NodeProps<ToolNode>) {
  const picked = useEditor((editor) => editor.picked === gene.key);
  const Icon = iconOf(gene);
  return (
    <button
      type="button"
      className="dna-tool-node mono"
      style={colourOf(gene)}
      aria-current={picked}
      onClick={() => pickGene(gene.key)}
    >
      <Icon />
      <span className="truncate">{gene.name}</span>
    </button>
  );
}

const nodeTypes = { agent: AgentBox, tool: ToolBox };
