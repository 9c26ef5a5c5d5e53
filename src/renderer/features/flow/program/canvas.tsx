import './program.css';
import type { NodeProps } from '@xyflow/react';
import { Bot, Box as BoxIcon, LoaderCircle, Wrench } from 'lucide-react';
import { useImperativeHandle, useRef } from 'react';
import { formatCount, formatDuration, plural } from '../../../../base/format.ts';
import type { ProgramGraph, ProgramPart } from '../../../../model/loom/program-graph.ts';
import { select } from '../../../app/navigation.ts';
import { type Camera, Canvas } from '../../../graph/canvas.tsx';
import { arrowHead, flowingPath, type Point, roundedPath } from '../../../graph/geometry.ts';
import { layOut } from '../../../graph/layout/layered.ts';
import { useGraphLayout } from '../../../graph/layout/use-graph-layout.ts';
import { Pending } from '../../../ui/feedback/notice.tsx';
import { shownGraph } from '../store.ts';

const card = { width: 204, height: 56 };
const icons = { agent: Bot, node: BoxIcon, tool: Wrench };
export const kindLabels = { agent: 'Agent', node: 'Node', tool: 'Tool' };
const nodeTypes = { part: Part };

export function ProgramCanvas({ name, graph: { parts, edges } }: { name: string; graph: ProgramGraph }) {
  const camera = useRef<Camera>(null);
  useImperativeHandle(shownGraph, () => ({ fit: () => camera.current?.fit() }));
  const key = JSON.stringify([parts, edges].map((list) => list.map(({ id }) => id).sort()));
  // Parts are listed as they first ran, so an edge to an earlier one closes a loop.
  const order = new Map(parts.map(({ id }, index) => [id, index]));
  const isBack = (source: string, target: string) =>
    !target.startsWith('tool:') && (order.get(target) ?? 0) < (order.get(source) ?? 0);
  const between = edges.filter(({ source, target }) => source !== target);
  const { layout, error } = useGraphLayout(key, async (engine) => ({
    key,
    ...(await layOut(engine, {
      nodes: parts.map(({ id }) => ({ id, ...card })),
      edges: between.map(({ id, source, target }) => ({ id, source, target, back: isBack(source, target) })),
      gap: { node: 36, layer: 64 },
    })),
  }));
  if (!layout) return <Pending banner error={error} />;

  const nodes = parts.flatMap((part) => {
    const box = layout.boxes.get(part.id);
    const data = { part: { ...part, name: part.name || name } };
    return box ? { id: part.id, type: 'part', position: box, ...card, measured: card, data } : [];
  });
  const lines = edges.flatMap((edge) => {
    const box = layout.boxes.get(edge.source);
    const points = edge.source === edge.target ? box && loopBeside(box) : layout.routes.get(edge.id);
    const [before, tip] = points?.slice(-2) ?? [];
    if (!points || !before || !tip) return [];
    const isLoop = edge.source === edge.target;
    const head = arrowHead([isLoop ? before : { x: tip.x, y: before.y }, tip]);
    const lit = parts.some(
      ({ id, running, lastAt }) => id === edge.target && running && edge.lastAt >= lastAt - 1,
    );
    return {
      ...edge,
      path: isLoop ? roundedPath(points) : flowingPath(points),
      head,
      middle: middleOf(points),
      lit,
    };
  });
  return (
    <Canvas
      label={`Flow of ${name}`}
      camera={camera}
      nodes={nodes}
      nodeTypes={nodeTypes}
      extent={{ x: 0, y: 0, width: layout.width, height: layout.height }}
      fitKey={`program ${name} ${layout.key}`}
    >
      <svg className="canvas-lines" aria-hidden="true">
        {lines.map(({ id, kind, path, head, lastAt, lit }) => (
          <g key={id} className="canvas-line program-line" data-kind={kind} data-lit={lit}>
            <path d={path} />
            <path className="canvas-head" d={head} />
            <path key={lastAt} className="canvas-spark" d={path} pathLength={1} />
          </g>
        ))}
      </svg>
      {lines.map(
        ({ id, kind, count, middle }) =>
          (kind === 'handoff' || count > 1) && (
            <span
              key={id}
              className="program-label numeric"
              data-kind={kind}
              style={{ left: middle.x, top: middle.y }}
            >
              {[kind === 'handoff' && 'hand-off', count > 1 && `×${formatCount(count)}`]
                .filter(Boolean)
                .join(' ')}
            </span>
          ),
      )}
    </Canvas>
  );
}

function loopBeside({ x, y }: Point): Point[] {
  const [near, far, top, bottom] = [x + card.width, x + card.width + 24, y + 14, y + card.height - 14];
  return [
    { x: near, y: top },
    { x: far, y: top },
    { x: far, y: bottom },
    { x: near, y: bottom },
  ];
}

function middleOf(points: Point[]): Point {
  const half = Math.floor(points.length / 2);
  const [a = { x: 0, y: 0 }, b = a] = points.slice(half - 1);
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 };
}

function Part({ data }: NodeProps) {
  const { kind, name, runs, errors, ms, running, lastAt, turnId } = data.part as ProgramPart;
  const Icon = icons[kind];
  return (
    <button
      type="button"
      className="card program-part"
      data-kind={kind}
      data-running={running}
      title={turnId ? `${name}: show its latest turn` : name}
      onClick={() => turnId && select({ kind: 'turn', id: turnId }, 'loom')}
    >
      <span key={`${lastAt} ${runs}`} className="program-flash" />
      <span className="row">
        <Icon />
        <b className="grow truncate">{name}</b>
        {running && <LoaderCircle className="spin" />}
        {running && <span className="visually-hidden">Running</span>}
      </span>
      <span className="small muted numeric truncate">
        {[kindLabels[kind], plural(runs, 'run'), ms !== undefined && formatDuration(ms)]
          .filter(Boolean)
          .join(' · ')}
        {errors > 0 && <span className="program-errors"> · {formatCount(errors)} failed</span>}
      </span>
    </button>
  );
}
