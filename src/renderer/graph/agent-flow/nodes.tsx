import { Handle, type NodeProps, Position } from '@xyflow/react';
import { TriangleAlert } from 'lucide-react';
import { createContext, memo, use } from 'react';
import { hueOf } from '../../ui/agent-name.tsx';
import { shortenLabel } from './layout.ts';
import type { NodeMark } from './marks.ts';
import type { FlowGraphNode } from './model.ts';

export interface NodeActions {
  pick(node: FlowGraphNode): void;
  hover(id: string | undefined): void;
  toggleBreakpoint?(node: FlowGraphNode): void;
}

export interface NodeLook extends NodeMark {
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

/** Styles reach the nodes through this context, so that activity never gives the canvas a new list of nodes. */
export const NodeStyles = createContext<{ lookOf(node: FlowGraphNode): NodeLook; actions?: NodeActions }>({
  lookOf: () => ({}),
});

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 0 });

export const flowNodeTypes = {
  flow({ data }: NodeProps) {
    const { lookOf, actions } = use(NodeStyles);
    const node = data.node as FlowGraphNode;
    return <NodeView node={node} actions={actions} {...lookOf(node)} />;
  },
};

const NodeView = memo(function NodeView({
  node,
  actions,
  ...look
}: NodeLook & { node: FlowGraphNode; actions?: NodeActions }) {
  const { id, kind, title, details, gene, problem } = node;
  const isState = kind === 'state';
  const warning =
    problem ?? (look.unreachable ? 'No route leads here from where the agent starts.' : undefined);
  const count = isState ? look.keyed && look.occupied : look.count;
  const text = (
    <span className="flow-text">
      {title && <span className="flow-title">{shortenLabel(title)}</span>}
      {details.map((line, at) => (
        <span key={at} className="flow-detail">
          {shortenLabel(line)}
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

/** Says in words, for a screen reader, what a node's colour and shape show. */
function describeNode({ gene, problem }: FlowGraphNode, look: NodeLook): string {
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
