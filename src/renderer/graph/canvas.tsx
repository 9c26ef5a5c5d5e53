import '@xyflow/react/base.css';
import './canvas.css';
import {
  Background,
  type Connection,
  getViewportForBounds,
  MiniMap,
  type Node,
  type NodeTypes,
  Panel,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  type Viewport,
  ViewportPortal,
} from '@xyflow/react';
import { Maximize, Minus, Plus } from 'lucide-react';
import {
  type ReactNode,
  type Ref,
  useEffect,
  useEffectEvent,
  useImperativeHandle,
  useRef,
  useState,
} from 'react';
import { IconButton } from '../ui/controls/button.tsx';
import { type Box, centre, type Point, type Size } from './geometry.ts';

export interface Camera {
  fit(): void;
  /** Moves only if `box` is out of sight or, with `closer`, too small to read. */
  reveal(box: Box, closer?: boolean): void;
}

interface CanvasProps {
  label: string;
  /** Each has its size, so that it is never hidden while it waits to be measured. */
  nodes: (Node & { width: number; height: number })[];
  nodeTypes: NodeTypes;
  /** The box around the whole graph. */
  extent: Box;
  /** What is in view at first, when that is not everything. */
  opening?: Box;
  /** The view is fitted once for each value of this. After that the camera is the user's, and is remembered. */
  fitKey: string;
  /** A pane this wide may open over the right side, so a fit keeps clear of it where there is room. */
  spareRight?: number;
  /** Where the whole graph would be too small to read, the view opens on this part of it instead. */
  readableAround?: Box;
  /** Kept in sight, also when the pane shrinks. */
  follow?: Box;
  minimap?: boolean;
  camera?: Ref<Camera>;
  /** More buttons, beside Fit. */
  tools?: ReactNode;
  onMoveNode?(id: string, to: Point): void;
  onConnect?(connection: Connection): void;
  onClear?(): void;
  /** Drawn under the nodes, in their coordinates. */
  children: ReactNode;
}

const zooms = { least: 0.02, most: 2, fitted: 1.2, legible: 0.3, readable: 0.7, close: 0.8 };
/** A low pane cannot spare a wide margin. */
const marginIn = (height: number) => Math.min(32, Math.round(height / 20));
const nodesPerFrame = 60;
const viewports = new Map<string, Viewport>();

/** Pans and zooms a graph that has already been laid out. */
export function Canvas(props: CanvasProps) {
  return (
    <ReactFlowProvider>
      <Surface {...props} />
    </ReactFlowProvider>
  );
}

const sizeOf = (element: Element | null): Size => ({
  width: element?.clientWidth ?? 0,
  height: element?.clientHeight ?? 0,
});

function isInSight(box: Box, { x, y, zoom }: Viewport, room: Size): boolean {
  const [left, top] = [box.x * zoom + x, box.y * zoom + y];
  return (
    left >= 0 && top >= 0 && left + box.width * zoom <= room.width && top + box.height * zoom <= room.height
  );
}

/** A readable view with `box` as near its middle as it can be without showing empty space beyond `area`. */
function closeTo(box: Box, area: Box, room: Size): Viewport {
  const zoom = zooms.readable;
  const margin = marginIn(room.height);
  const along = (axis: 'x' | 'y', span: 'width' | 'height') => {
    const first = margin - area[axis] * zoom;
    const last = room[span] - margin - (area[axis] + area[span]) * zoom;
    const centred = room[span] / 2 - centre(box)[axis] * zoom;
    return first < last ? (first + last) / 2 : Math.min(first, Math.max(last, centred));
  };
  return { x: along('x', 'width'), y: along('y', 'height'), zoom };
}

/** Mounting hundreds of nodes at once would hold up input, so they come a frame's worth at a time. */
function useGradually<T>(all: T[]): T[] {
  const [count, setCount] = useState(nodesPerFrame);
  const waiting = count < all.length;
  useEffect(() => {
    if (!waiting) return;
    const frame = requestAnimationFrame(() => setCount(count + nodesPerFrame));
    return () => cancelAnimationFrame(frame);
  }, [count, waiting]);
  return waiting ? all.slice(0, count) : all;
}

function Surface({
  label,
  nodes,
  nodeTypes,
  extent,
  opening,
  fitKey,
  spareRight = 0,
  readableAround,
  follow,
  minimap,
  camera,
  tools,
  children,
  ...on
}: CanvasProps) {
  const flow = useReactFlow();
  const element = useRef<HTMLDivElement>(null);
  const [fitted, setFitted] = useState<string>();
  const [far, setFar] = useState(false);
  const mounted = useGradually(nodes);

  function show(viewport: Viewport): void {
    void flow.setViewport(viewport);
    setFar(viewport.zoom < zooms.legible);
  }
  function fit(area = extent, around?: Box): void {
    const { clientWidth = 0, clientHeight = 0 } = element.current ?? {};
    const margin = marginIn(clientHeight);
    const within = (width: number) =>
      getViewportForBounds(area, width, clientHeight, zooms.least, zooms.fitted, `${margin}px`);
    const [whole, spared] = [within(clientWidth), within(Math.max(1, clientWidth - spareRight))];
    const { x, y, zoom } = spared.zoom >= Math.min(0.9, whole.zoom) ? spared : whole;
    if (around && zoom < zooms.readable) {
      show(closeTo(around, area, sizeOf(element.current)));
      return;
    }
    // The graph is placed as near the middle as it can be.
    const centred = clientWidth / 2 - centre(area).x * zoom;
    const clear = clientWidth - spareRight - margin - (area.x + area.width) * zoom;
    show({ x: Math.max(x, Math.min(centred, clear)), y, zoom });
  }
  function reveal(box: Box, closer = false): void {
    if (fitted !== fitKey) return;
    const [now, room] = [flow.getViewport(), sizeOf(element.current)];
    const zoom = closer && now.zoom < zooms.legible ? zooms.close : now.zoom;
    if (zoom === now.zoom && isInSight(box, now, room)) return;
    const { x, y } = centre(box);
    show({ x: room.width / 2 - x * zoom, y: room.height / 2 - y * zoom, zoom });
  }
  useImperativeHandle(camera, () => ({ fit, reveal }));

  const revealFollowed = useEffectEvent(() => follow && reveal(follow));
  useEffect(() => revealFollowed(), [follow]);

  const lastSize = useRef(sizeOf(null));
  const resized = useEffectEvent(() => {
    // When the pane shrinks, as for the bar of a paused agent, the followed node must stay in sight.
    if (follow && isInSight(follow, flow.getViewport(), lastSize.current)) reveal(follow);
    lastSize.current = sizeOf(element.current);
  });
  const open = useEffectEvent(() => {
    if (!flow.viewportInitialized || !element.current?.clientWidth || fitted === fitKey) return;
    const remembered = viewports.get(fitKey);
    if (remembered) show(remembered);
    else fit(opening, readableAround);
    setFitted(fitKey);
  });
  // A pane may have no size yet, and an observer also calls once at the start.
  // The dependencies are what `open` waits for.
  useEffect(() => {
    const observer = new ResizeObserver(() => {
      open();
      resized();
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [fitKey, flow.viewportInitialized]);

  return (
    <div
      className="canvas fill"
      ref={element}
      data-far={far}
      data-fitted={fitted === fitKey && mounted === nodes}
    >
      <ReactFlow
        aria-label={label}
        nodes={mounted}
        nodeTypes={nodeTypes}
        minZoom={zooms.least}
        maxZoom={zooms.most}
        nodesDraggable={Boolean(on.onMoveNode)}
        nodesConnectable={Boolean(on.onConnect)}
        nodesFocusable={false}
        elementsSelectable={false}
        zoomOnDoubleClick={false}
        nodeDragThreshold={4}
        connectionRadius={56}
        deleteKeyCode={null}
        panActivationKeyCode={null}
        proOptions={{ hideAttribution: true }}
        onConnect={on.onConnect}
        onPaneClick={on.onClear}
        onNodeDrag={(_, node) => on.onMoveNode?.(node.id, node.position)}
        onMove={(_, viewport) => setFar(viewport.zoom < zooms.legible)}
        onMoveEnd={(_, viewport) => fitted === fitKey && viewports.set(fitKey, viewport)}
        // The keyboard may reach a node that is out of sight.
        onFocus={({ target }) => {
          const node = nodes.find(({ id }) => id === target.closest<HTMLElement>('[data-id]')?.dataset.id);
          if (node && target.matches(':focus-visible')) reveal({ ...node, ...node.position });
        }}
      >
        <Background gap={20} size={1.2} />
        <ViewportPortal>{children}</ViewportPortal>
        <Panel position="bottom-left" className="canvas-tools">
          <IconButton icon={Minus} label="Zoom out" onClick={() => void flow.zoomOut()} />
          <IconButton icon={Plus} label="Zoom in" onClick={() => void flow.zoomIn()} />
          <IconButton icon={Maximize} label="Fit" onClick={() => void fit()} />
          {tools}
        </Panel>
        {minimap && (
          <MiniMap pannable zoomable width={160} height={110} nodeBorderRadius={8} ariaLabel="Overview" />
        )}
      </ReactFlow>
    </div>
  );
}
