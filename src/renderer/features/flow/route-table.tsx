import { ArrowDown, ArrowUp } from 'lucide-react';
import { useState } from 'react';
import { formatCount } from '../../../base/format.ts';
import { select } from '../../app/navigation.ts';
import type { NodeMark } from '../../graph/agent-flow/marks.ts';
import { type FlowGraphNode, type FlowModel, stateId } from '../../graph/agent-flow/model.ts';
import { Badge } from '../../ui/controls/badge.tsx';

const columns = ['Gene', 'Strand', 'Kind', 'Route', 'Count', 'Errors', 'Note'] as const;
type Column = (typeof columns)[number];

interface RouteTableProps {
  agent: string;
  model: FlowModel;
  marks: Map<string, NodeMark>;
  picked?: string;
}

/** The graph's genes, as rows. */
export function RouteTable({ agent, model, marks, picked }: RouteTableProps) {
  const [order, setOrder] = useState<{ by?: Column; down?: boolean }>({});
  const shown = columns.filter((column) => column !== 'Strand' || model.strands.length > 1);
  const rows = [...model.nodes.values()].flatMap((node) => {
    const { id, gene, strand, details } = node;
    if (!gene) return [];
    const { count = 0, errors = 0 } = marks.get(id) ?? {};
    const route = [
      ('route' in gene && gene.route) || '',
      ...(gene.kind === 'sender' || gene.kind === 'answer' ? details : []),
    ]
      .filter(Boolean)
      .join('  ·  ');
    const kind = gene.kind === 'hook' ? `${gene.direction} hook` : gene.kind;
    return {
      id,
      Gene: gene.id,
      Strand: strand,
      Kind: kind,
      Route: route,
      Count: count,
      Errors: errors,
      Note: noteOn(node, marks),
    };
  });
  const { by, down } = order;
  if (by)
    rows.sort(
      (a, b) => (down ? -1 : 1) * String(a[by]).localeCompare(String(b[by]), 'en', { numeric: true }),
    );

  return (
    <div className="scroll">
      <table className="table flow-table" aria-label={`Routes of ${agent}`}>
        <thead>
          <tr>
            {shown.map((column) => (
              <th key={column} aria-sort={by === column ? (down ? 'descending' : 'ascending') : undefined}>
                <button
                  type="button"
                  className="row"
                  onClick={() => setOrder({ by: column, down: by === column && !down })}
                >
                  {column}
                  {by === column && (down ? <ArrowDown /> : <ArrowUp />)}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.id} aria-current={row.id === picked}>
              <td>
                <button
                  type="button"
                  className="link mono"
                  onClick={() => select({ kind: 'gene', agent, strand: row.Strand, gene: row.Gene })}
                >
                  {row.Gene}
                </button>
              </td>
              {shown.includes('Strand') && <td>{row.Strand}</td>}
              <td className="muted">{row.Kind}</td>
              <td className="mono">{row.Route}</td>
              <td className="numeric">{formatCount(row.Count)}</td>
              <td className="numeric">
                {row.Errors > 0 && <Badge tone="danger">{formatCount(row.Errors)}</Badge>}
              </td>
              <td className="muted">{row.Note}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function noteOn({ id, kind, strand, route, problem }: FlowGraphNode, marks: Map<string, NodeMark>): string {
  const sources = kind === 'receiver' ? (route?.source ?? []) : [];
  const stranded =
    sources.length > 0 && sources.every(({ text }) => marks.get(stateId(strand, text))?.unreachable);
  return problem ?? (stranded ? 'Its state is unreachable' : marks.get(id)?.unused ? 'Never taken' : '');
}
