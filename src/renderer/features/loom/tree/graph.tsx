import '@xyflow/react/base.css';
import './graph.css';
import {
  BaseEdge,
  type Edge,
  type EdgeProps,
  Handle,
  type Node,
  type NodeProps,
  Panel,
  Position,
  ReactFlow,
  useReactFlow,
} from '@xyflow/react';
import { Crosshair, Ellipsis, Maximize, ZoomIn, ZoomOut } from 'lucide-react';
import { useMemo, useState } from 'react';
import { formatCount, formatDuration, plural } from '../../../../model/format.ts';
import { type Point, roundedPath } from '../../../graph/geometry.ts';
import { layOut } from '../../../graph/layout.ts';
import { useLayout } from '../../../graph/use-layout.ts';
import { IconButton } from '../../../ui/button.tsx';
import { Loading, Notice } from '../../../ui/notice.tsx';
import { NodeIcon, StatusIcon } from '../badges.tsx';
import { formatCost, formatTokens } from '../figures.ts';
import { pick, pickedNode, setCollapsed, useLoom } from '../store.ts';
import { type Box, shapeOf } from './graph-shape.ts';
import type { Row } from './rows.ts';
import { summaryOf, titleOf } from './tree.ts';

type Emphasis = 'picked' | 'near' | undefined;
type TurnNode = Node<{ box: Box; emphasis: Emphasis }>;
type TurnEdge = Edge<{ route: Point[] }>;

const size = { width: 190, height: 48 };
const fitting = { padding: 0.08, maxZoom: 1 };
/** Below this zoom the text could not be read. */
const LEGIBLE = 0.35;

const nodeTypes = { turn: TurnBox };
const edgeTypes = {
  turn: ({ data }: EdgeProps<TurnEdge>) => <BaseEdge path={roundedPath(data?.route ?? [])} />,
};

export default function Graph({ rows }: { rows: Row[] }) {
  const pickedId = useLoom((state) => pickedNode(state)?.id);
  const [far, setFar] = useState(false);
  const { boxes, links, leftOut } = useMemo(() => shapeOf(rows, pickedId), [rows, pickedId]);
  const ids = boxes.map(({ row }) => row.node.id);
  const { layout, error } = useLayout(ids.join(), (engine) =>
    layOut(engine, { nodes: ids.map((id) => ({ id, ...size })), edges: links, gap: { node: 16, layer: 24 } }),
  );

  const { nodes, edges } = useMemo(() => {
    const touching = links.filter(({ source, target }) => source === pickedId || target === pickedId);
    const near = new Set(touching.flatMap(({ source, target }) => [source, target]));
    return {
      nodes: boxes.flatMap((box): TurnNode[] => {
        const { node } = box.row;
        const position = layout?.boxes.get(node.id);
        const emphasis = node.id === pickedId ? 'picked' : near.has(node.id) ? 'near' : undefined;
        const ariaLabel = `${titleOf(node)}: ${summaryOf(node)}`;
        return position
          ? [
              {
                id: node.id,
                type: 'turn',
                position,
                ...size,
                measured: size,
                ariaLabel,
                data: { box, emphasis },
              },
            ]
          : [];
      }),
      edges: links.flatMap((link): TurnEdge[] => {
        const route = layout?.routes.get(link.id);
        const className = `loom-edge-${link.kind}${touching.includes(link) ? ' loom-edge-near' : ''}`;
        return route ? [{ ...link, type: 'turn', className, data: { route } }] : [];
      }),
    };
  }, [boxes, links, layout, pickedId]);

  if (error) return <Notice tone="danger">The graph could not be laid out: {error}</Notice>;
  if (!layout) return <Loading />;
  return (
    <div className="fill loom-graph" data-far={far}>
      {leftOut > 0 && (
        <Notice banner>
          {plural(leftOut, 'further box is', 'further boxes are')} not drawn. Fold a branch, or show the tree
          from one.
        </Notice>
      )}
      <ReactFlow
        aria-label="Graph"
        nodes={nodes}
        edges={edges}
        nodeTypes={nodeTypes}
        edgeTypes={edgeTypes}
        fitView
        fitViewOptions={fitting}
        minZoom={0.01}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        zoomOnDoubleClick={false}
        deleteKeyCode={null}
        proOptions={{ hideAttribution: true }}
        onMove={(_, { zoom }) => setFar(zoom < LEGIBLE)}
        onNodeClick={(_, node) => pick(node)}
        onNodeDoubleClick={(_, { id, data }) => setCollapsed(id, data.box.row.expanded === true)}
        onEdgeClick={(_, { target }) => pick({ id: target })}
      >
        <Camera pickedId={pickedId} />
      </ReactFlow>
    </div>
  );
}

function Camera({ pickedId = '' }: { pickedId?: string }) {
  const flow = useReactFlow();
  return (
    <Panel position="bottom-left" className="card loom-camera">
      <IconButton icon={ZoomIn} label="Zoom in" onClick={() => flow.zoomIn()} />
      <IconButton icon={ZoomOut} label="Zoom out" onClick={() => flow.zoomOut()} />
      <IconButton icon={Maximize} label="Fit" onClick={() => flow.fitView(fitting)} />
      <IconButton
        icon={Crosshair}
        label="Go to the picked turn"
        onClick={() => flow.fitView({ ...fitting, nodes: [{ id: pickedId }] })}
      />
    </Panel>
  );
}

function TurnBox({ data: { box, emphasis } }: NodeProps<TurnNode>) {
  const { node, totals, expanded } = box.row;
  const figures =
    totals.turns > 0 ? [formatDuration(node.durationMs), formatTokens(totals), formatCost(totals)] : [];
  return (
    <div
      className="loom-box"
      data-emphasis={emphasis}
      data-kind={box.count ? 'run' : node.kind}
      data-folded={expanded === false}
    >
      <Handle type="target" position={Position.Top} isConnectable={false} />
      {box.count ? (
        <span className="row muted">
          <Ellipsis />
          {formatCount(box.count)} more
        </span>
      ) : (
        <>
          <span className="row">
            <NodeIcon node={node} />
            <b>{titleOf(node)}</b>
            <span className="grow truncate muted">{figures.filter(Boolean).join(' · ')}</span>
            {node.ending && <StatusIcon status={node.ending.status} />}
          </span>
          <span className="truncate">{summaryOf(node)}</span>
        </>
      )}
      <Handle type="source" position={Position.Bottom} isConnectable={false} />
    </div>
  );
}
