import './graph.css';
import type { Node, NodeProps } from '@xyflow/react';
import { Ellipsis } from 'lucide-react';
import { useEffect, useEffectEvent, useMemo, useRef } from 'react';
import { formatCount, formatDuration, plural } from '../../../../base/format.ts';
import { formatCost, formatTokens } from '../../../../model/loom/figures.ts';
import { type Camera, Canvas } from '../../../graph/canvas.tsx';
import { type Box as Area, arrowHead, centre, type Point, roundedPath } from '../../../graph/geometry.ts';
import { Notice } from '../../../ui/feedback/notice.tsx';
import { ErrorsIcon, NodeIcon, StatusIcon } from '../badges.tsx';
import { pick, pickedNode, setCollapsed, useLoom } from '../store.ts';
import { BOX, layOutThread } from './graph-layout.ts';
import { graphShapeOf, type Link, type RowGroup } from './graph-shape.ts';
import type { OutlineRow } from './rows.ts';
import { summaryOf, titleOf } from './tree.ts';

const LEGIBLE = { width: 490, height: 600 };
const nodeTypes = { turn: TurnBox };

type TurnNode = Node<{ box: RowGroup; emphasis?: 'picked' | 'near' }>;

export default function Graph({ rows }: { rows: OutlineRow[] }) {
  const pickedId = useLoom((state) => pickedNode(state)?.id);
  const camera = useRef<Camera>(null);
  const { boxes, links, leftOut } = useMemo(() => graphShapeOf(rows, pickedId), [rows, pickedId]);
  const ids = useMemo(() => boxes.map(({ row }) => row.node.id), [boxes]);
  const layout = useMemo(() => layOutThread(ids, links), [ids, links]);
  const touches = ({ source, target }: Link) => source === pickedId || target === pickedId;
  const near = new Set(links.filter(touches).flatMap(({ source, target }) => [source, target]));
  const nodes = boxes.flatMap((box): (TurnNode & typeof BOX)[] => {
    const { id } = box.row.node;
    const position = layout.boxes.get(id);
    const emphasis = id === pickedId ? 'picked' : near.has(id) ? 'near' : undefined;
    return position ? [{ id, type: 'turn', position, ...BOX, measured: BOX, data: { box, emphasis } }] : [];
  });

  // Only a pick moves the camera; a thread that grows does not.
  const picked = useLoom((state) => state.picked);
  const reveal = useEffectEvent(() => {
    const box = layout.boxes.get(pickedId ?? '');
    if (box) camera.current?.reveal(box);
  });
  useEffect(() => reveal(), [picked]);

  const opening = openingOf(layout.extent, layout.boxes.get(pickedId ?? ''));
  return (
    <>
      {leftOut > 0 && (
        <Notice banner>
          {plural(leftOut, 'further box is', 'further boxes are')} not drawn. Fold a branch, or show the tree
          from one.
        </Notice>
      )}
      <Canvas
        label="Graph"
        nodes={nodes}
        nodeTypes={nodeTypes}
        extent={layout.extent}
        opening={opening}
        fitKey={`loom ${ids[0]}`}
        camera={camera}
        minimap={nodes.length > 40}
      >
        <svg className="canvas-lines" aria-hidden="true">
          {links.map((link) => (
            <Line key={link.id} link={link} route={layout.routeOf(link)} near={touches(link)} />
          ))}
        </svg>
      </Canvas>
    </>
  );
}

/** As much of the graph about the picked box as can be read at once. */
function openingOf(extent: Area, picked: Area = extent): Area {
  const width = Math.min(extent.width, LEGIBLE.width);
  const height = Math.min(extent.height, LEGIBLE.height);
  const start = (middle: number, length: number, whole: number) =>
    Math.max(0, Math.min(whole - length, middle - length / 2));
  const { x, y } = centre(picked);
  return { x: start(x, width, extent.width), y: start(y, height, extent.height), width, height };
}

function Line({ link, route, near }: { link: Link; route: Point[]; near: boolean }) {
  const path = roundedPath(route);
  return (
    <g className="canvas-line loom-line" data-kind={link.kind} data-near={near}>
      <path d={path} />
      <path className="canvas-head" d={arrowHead(route)} />
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the box that it leads to does the same for the keyboard */}
      <path className="canvas-hit nopan" d={path} onClick={() => pick({ id: link.target })} />
    </g>
  );
}

function TurnBox({ data: { box, emphasis } }: NodeProps<TurnNode>) {
  const { node, totals, durationMs, expanded } = box.row;
  const figures =
    totals.turns > 0
      ? [formatDuration(durationMs), totals.priced > 0 ? formatCost(totals) : formatTokens(totals)]
      : [];
  return (
    <button
      type="button"
      className="loom-box"
      onClick={() => pick(node)}
      onDoubleClick={() => setCollapsed(node.id, expanded === true)}
      data-emphasis={emphasis}
      data-kind={box.count ? 'run' : node.kind}
      data-folded={expanded === false}
    >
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
            <span className="grow truncate muted">{figures.join(' · ')}</span>
            {node.ending?.status !== 'failed' && <ErrorsIcon count={totals.errors} />}
            {node.ending && <StatusIcon status={node.ending.status} />}
          </span>
          <span className="truncate">{summaryOf(node)}</span>
        </>
      )}
    </button>
  );
}
