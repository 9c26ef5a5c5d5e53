import './graph.css';
import { ChevronDown, ChevronRight } from 'lucide-react';
import {
  type ReactNode,
  type Ref,
  useEffect,
  useEffectEvent,
  useImperativeHandle,
  useMemo,
  useRef,
  useState,
} from 'react';
import type { AgentShape } from '../../../model/agents/shape.ts';
import { hueOf } from '../../ui/agent-name.tsx';
import { Pending } from '../../ui/feedback/notice.tsx';
import { type Camera, Canvas } from '../canvas.tsx';
import { type Box, bounds, type Point } from '../geometry.ts';
import { useGraphLayout } from '../layout/use-graph-layout.ts';
import { type FlowLayout, layOutFlow, layoutKey, linkPath } from './layout.ts';
import { FlowLine } from './lines.tsx';
import { marksOf, type NodeMark } from './marks.ts';
import { type FlowGraphNode, type FlowLink, type FlowModel, flowModel } from './model.ts';
import { flowNodeTypes, type NodeActions, NodeStyles } from './nodes.tsx';
import { neighbourhood } from './reach.ts';

export interface FlowHandle {
  fit(): void;
  /** What is drawn, with the user's drags, for export. */
  drawing(): { layout: FlowLayout; boxes: Map<string, Box> } | undefined;
}

export interface FlowGraphProps {
  shape: AgentShape;
  /** A `geneId` or a `stateId`. */
  picked?: string;
  onPickGene?(strand: string, gene: string): void;
  onPickState?(strand: string, state: string): void;
  onClear?(): void;
  /** Lets the user drag from one state to another of its strand. */
  onConnect?(strand: string, from: string, to: string): void;
  /** The name whose colour a gene takes. By default each of several strands has its own. */
  colorOf?(strand: string, gene: string): string | undefined;

  marks?: Map<string, NodeMark>;
  /** States show how many keys are in them. */
  keyed?: boolean;
  animated?: boolean;
  neighboursOnly?: boolean;
  /** A node to keep in sight. */
  follow?: string;
  /** Where the user has dragged nodes to. */
  positions?: Record<string, Point>;
  onMoveNode?(id: string, to: Point): void;
  onToggleBreakpoint?(node: FlowGraphNode): void;
  /** By default the view is fitted again whenever the layout changes. */
  fitKey?: string;
  /** Opens on the picked node, or the first, where the whole graph would be too small to read. */
  readable?: boolean;
  /** See `Canvas`. */
  spareRight?: number;
  tools?: ReactNode;
  ref?: Ref<FlowHandle>;
}

const minimapAbove = 40;
/** A graph larger than this could not be read whole, so it opens on a part. */
const legibleSpan = 2400;

/** An agent's hooks, states, receivers, answers and senders, drawn from its shape. */
export function FlowGraph(props: FlowGraphProps) {
  const model = useMemo(() => flowModel(props.shape), [props.shape]);
  const [collapsed, setCollapsed] = useState<string[]>([]);
  const key = useMemo(() => layoutKey(model, collapsed), [model, collapsed]);
  const pane = useRef<HTMLDivElement>(null);
  const { layout, error } = useGraphLayout(key, async (engine) => {
    const { clientWidth = 0, clientHeight = 0 } = pane.current ?? {};
    const aspect = clientHeight > 0 ? clientWidth / clientHeight : undefined;
    const placed = await layOutFlow(engine, model, { collapsed, aspect });
    // A camera that was remembered in a pane of another size would clip the graph.
    return { ...placed, key: `${key} ${clientWidth} ${clientHeight}` };
  });
  const toggleStrand = (name: string) =>
    setCollapsed(
      collapsed.includes(name) ? collapsed.filter((other) => other !== name) : [...collapsed, name],
    );
  return (
    <div className="fill" ref={pane}>
      {layout && (
        <Drawing
          {...props}
          fitKey={props.fitKey ?? layout.key}
          {...{ model, layout, collapsed, toggleStrand }}
        />
      )}
      {!layout && <Pending banner error={error} />}
    </div>
  );
}

interface DrawingProps extends FlowGraphProps {
  fitKey: string;
  model: FlowModel;
  layout: FlowLayout;
  collapsed: string[];
  toggleStrand(name: string): void;
}

function Drawing(props: DrawingProps) {
  const { model, layout, positions, neighboursOnly, follow, keyed, animated } = props;
  const picked = props.picked !== undefined && model.nodes.has(props.picked) ? props.picked : undefined;
  const camera = useRef<Camera>(null);
  const [hovered, setHovered] = useState<string>();
  const marks = useMemo(() => props.marks ?? marksOf(model), [props.marks, model]);
  const near = useMemo(() => (picked ? neighbourhood(model, picked) : undefined), [model, picked]);
  const shown = neighboursOnly ? near : undefined;
  const { boxes, nodes, lines } = useMemo(
    () => arrange(model, layout, positions, shown),
    [model, layout, positions, shown],
  );
  const { actions, pickById } = useActions(props, setHovered);

  useImperativeHandle(props.ref, () => ({
    fit: () => camera.current?.fit(),
    drawing: () => ({ layout, boxes }),
  }));
  const reveal = useEffectEvent((id?: string) => {
    const box = id && boxes.get(id);
    if (box) camera.current?.reveal(box, true);
  });
  // A link or the palette may pick a node that is far away.
  useEffect(() => reveal(picked), [picked]);

  const several = model.strands.length > 1;
  const lookOf = ({ id, strand, gene }: FlowGraphNode) => ({
    ...marks.get(id),
    picked: id === picked,
    faded: near && !near.has(id),
    hue: (gene && props.colorOf?.(strand, gene.id)) ?? (several ? strand : undefined),
    connectable: props.onConnect !== undefined,
    keyed,
    animated,
  });

  const isTaken = ({ kind, owner, source }: FlowLink) =>
    kind !== 'chain' && marks.get(owner)?.taken && (kind !== 'wakes' || marks.get(source)?.taken);
  const emphasisOf = (link: FlowLink) => {
    const { kind, owner, source, target } = link;
    if ([owner, source, target].some((id) => id === hovered || id === picked)) return 'near';
    if (near)
      return kind !== 'wakes' && near.has(owner) && near.has(source) && near.has(target) ? 'near' : 'faded';
    if (isTaken(link)) return 'taken';
    return marks.get(owner)?.unused ? 'unused' : undefined;
  };
  const frames = shown ? [] : [...layout.frames];
  const captions = shown ? [] : layout.captions;
  const corners = captions.map((at) => ({ ...at, width: 0, height: 0 }));
  const extent = bounds([...boxes.values(), ...frames.map(([, box]) => box), ...corners]);
  const start = boxes.get(picked ?? follow ?? '') ?? [...boxes.values()][0];
  const isVast = start && Math.max(extent.width, extent.height) > legibleSpan;

  return (
    <NodeStyles value={{ lookOf, actions }}>
      <Canvas
        label={`Flow graph of ${props.shape.name}`}
        nodes={nodes}
        nodeTypes={flowNodeTypes}
        extent={extent}
        opening={isVast ? { x: start.x - 400, y: start.y - 120, width: 900, height: 800 } : undefined}
        readableAround={props.readable ? start : undefined}
        fitKey={props.fitKey}
        spareRight={props.spareRight}
        follow={boxes.get(follow ?? '')}
        minimap={nodes.length > minimapAbove}
        camera={camera}
        tools={props.tools}
        onMoveNode={props.onMoveNode}
        onClear={props.onClear}
        onConnect={
          props.onConnect &&
          (({ source, target }) => {
            const [from, to] = [model.nodes.get(source), model.nodes.get(target)];
            if (from && from.strand === to?.strand) props.onConnect?.(from.strand, from.title, to.title);
          })
        }
      >
        {frames.map(([name, { x, y, width, height }]) => {
          const open = !props.collapsed.includes(name);
          return (
            <div key={name} className="flow-frame" style={{ ...hueOf(name), left: x, top: y, width, height }}>
              <button
                type="button"
                className="row nopan"
                aria-expanded={open}
                onClick={() => props.toggleStrand(name)}
              >
                {open ? <ChevronDown /> : <ChevronRight />}
                <span className="truncate">{name}</span>
              </button>
            </div>
          );
        })}
        {captions.map(({ text, x, y }) => (
          <span key={`${x} ${y}`} className="flow-caption eyebrow" style={{ left: x, top: y }}>
            {text}
          </span>
        ))}
        <svg className="canvas-lines" aria-hidden="true">
          {model.strands.map(({ name }) => (
            <g key={name} style={several ? hueOf(name) : undefined}>
              {lines.map(({ link, line, strand }) => {
                const emphasis = strand === name ? emphasisOf(link) : undefined;
                // Lines to senders would hide the flow, so they show only for the selected node or the route just taken.
                const hidden = link.kind === 'wakes' && emphasis !== 'near' && emphasis !== 'taken';
                if (strand !== name || hidden) return null;
                const spark = animated && isTaken(link) ? marks.get(link.owner)?.count : undefined;
                return <FlowLine key={link.id} {...{ link, line, emphasis, spark }} onPick={pickById} />;
              })}
            </g>
          ))}
        </svg>
      </Canvas>
    </NodeStyles>
  );
}

function arrange(
  model: FlowModel,
  layout: FlowLayout,
  positions: Record<string, Point> = {},
  shown?: Set<string>,
) {
  const boxes = new Map<string, Box>();
  const nodes = [...model.nodes.values()].flatMap((node) => {
    const { id } = node;
    const placed = layout.boxes.get(id);
    if (!placed || shown?.has(id) === false) return [];
    const box = positions[id] ? { ...placed, ...positions[id] } : placed;
    boxes.set(id, box);
    const size = { width: box.width, height: box.height };
    return { id, type: 'flow', position: { x: box.x, y: box.y }, ...size, measured: size, data: { node } };
  });
  const lines = model.links.flatMap((link) => {
    const line = linkPath(link, layout, boxes);
    return line ? { link, line, strand: model.nodes.get(link.owner)?.strand } : [];
  });
  return { boxes, nodes, lines };
}

/** Returns callbacks that keep their identity, so that a node renders again only when its own style changes. */
function useActions(props: DrawingProps, hover: NodeActions['hover']) {
  const latest = useRef(props);
  useEffect(() => {
    latest.current = props;
  });
  const breakable = props.onToggleBreakpoint !== undefined;
  return useMemo(() => {
    const pickById = (id: string) => {
      const { model, onPickGene, onPickState } = latest.current;
      const node = model.nodes.get(id);
      if (node?.gene) onPickGene?.(node.strand, node.gene.id);
      else if (node) onPickState?.(node.strand, node.title);
    };
    const toggleBreakpoint = breakable
      ? (node: FlowGraphNode) => latest.current.onToggleBreakpoint?.(node)
      : undefined;
    const actions: NodeActions = { pick: ({ id }) => pickById(id), hover, toggleBreakpoint };
    return { actions, pickById };
  }, [breakable, hover]);
}
