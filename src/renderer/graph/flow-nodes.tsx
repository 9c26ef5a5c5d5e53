import { Handle, type NodeProps, Position } from '@xyflow/react';
import { TriangleAlert } from 'lucide-react';
import { createContext, memo, use } from 'react';
import { hueOf } from '../ui/badge.tsx';
import { clip } from './flow-layout.ts';
import type { Mark } from './flow-marks.ts';
import type { FlowNode } from './flow-model.ts';

export interface NodeActions {
  pick(node: FlowNode): void;
  hover(id: string | undefined): void;
  toggleBreakpoint?(node: FlowNode): void;
}

export interface NodeLook extends Mark {
  picked?: boolean;
  /** Another node is picked, and this is not next to it. */
  faded?: boolean;
  /** Show a state's count of keys. */
  keyed?: boolean;
  animated?: boolean;
  /** The name whose colour it takes. */
  hue?: string;
  connectable?: boolean;
}

/** Passed beside the nodes, so that activity never makes the canvas take in new ones. */
export const Looks = createContext<{ lookOf(node: FlowNode): NodeLook; actions?: NodeActions }>({
  lookOf: () => ({}),
});

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 0 });

export const flowNodeTypes = {
  flow({ data }: NodeProps) {
    const { lookOf, actions } = use(Looks);
    const node = data.node as FlowNode;
    return <NodeView node={node} actions={actions} {...lookOf(node)} />;
  },
};

const NodeView = memo(function NodeView({
  node,
  actions,
  ...look
}: NodeLook & { node: FlowNode; actions?: NodeActions }) {
  const { id, kind, title, details, gene, problem } = node;
  const isState = kind === 'state';
  const warning =
    problem ?? (look.unreachable ? 'No route leads here from where the agent starts.' : undefined);
  const count = isState ? look.keyed && look.occupied : look.count;
  const text = (
    <span className="flow-text">
      {title && <span className="flow-title">{clip(title)}</span>}
      {details.map((line, at) => (
        <span key={at} className="flow-detail">
          {clip(line)}
        </span>
      ))}
    </span>
  );
  return (
    <div
      className="flow-node"
      style={look.hue === undefined ? undefined : hueOf(look.hue)}
      data-kind={kind}
      data-state={isState ? title : undefined}
      data-gene={gene?.id}
      data-occupied={isState ? Boolean(look.occupied) : undefined}
      data-proposed={look.proposed}
      data-unreachable={look.unreachable}
      data-unused={look.unused}
      data-taken={look.taken}
      data-held={look.held}
      data-picked={look.picked}
      data-faded={look.faded}
      data-tinted={look.hue !== undefined}
      onPointerEnter={() => actions?.hover(id)}
      onPointerLeave={() => actions?.hover(undefined)}
    >
      {look.animated && gene && Boolean(count) && <span key={look.count} className="flow-glow" />}
      {gene || isState ? (
        <button
          type="button"
          className="flow-face"
          aria-pressed={Boolean(look.picked)}
          title={warning ?? (gene && 'route' in gene ? gene.route : title)}
          onClick={() => actions?.pick(node)}
        >
          <span className="visually-hidden">{kind} </span>
          {text}
          <span className="visually-hidden">{describeNode(node, look)}</span>
          {Boolean(count) && (
            <span className="flow-count" data-errors={Boolean(look.errors)} data-count={count}>
              {compact.format(Number(count))}
            </span>
          )}
        </button>
      ) : (
        <div className="flow-face">{text}</div>
      )}
      {warning && <TriangleAlert className="flow-warning" />}
      {actions?.toggleBreakpoint && (gene || isState) && (
        <button
          type="button"
          className="flow-breakpoint nodrag"
          aria-label={`Breakpoint on ${gene?.id ?? title}`}
          aria-pressed={Boolean(look.breakpoint)}
          title={look.breakpoint ? 'Remove the breakpoint' : 'Set a breakpoint'}
          onClick={() => actions.toggleBreakpoint?.(node)}
        />
      )}
      {look.connectable && isState && (
        <>
          <Handle type="target" position={Position.Top} className="flow-target" isConnectableStart={false} />
          <Handle
            type="source"
            position={Position.Right}
            className="flow-source"
            title="Drag to a state to add a route"
          />
        </>
      )}
    </div>
  );
});

/** All that colour and shape say, in words. */
function describeNode({ gene, problem }: FlowNode, look: NodeLook): string {
  const facts = [
    gene && 'route' in gene && gene.route,
    look.occupied && 'occupied',
    look.proposed && 'proposed',
    look.unreachable && 'unreachable',
    look.unused && 'never taken',
    look.errors && `${look.errors} failed`,
    look.held && 'paused here',
    problem,
  ];
  return facts.flatMap((fact) => (fact ? `, ${fact}` : [])).join('');
}
