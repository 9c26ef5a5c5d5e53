import type { Node, NodeProps } from '@xyflow/react';
import { LoaderCircle, Trophy } from 'lucide-react';
import type { CSSProperties } from 'react';
import { formatScore } from '../../../../model/evaluation/wording.ts';
import type { MemberView } from '../../../../model/evolve/evolution.ts';
import { memberStatusWords } from '../../../../model/evolve/wording.ts';
import { Canvas } from '../../../graph/canvas.tsx';
import type { Point } from '../../../graph/geometry.ts';

export interface Picking {
  members: MemberView[];
  picked: number | undefined;
  onPick(id: number): void;
}

type MemberNode = Node<{ member: MemberView; isPicked: boolean; onPick(id: number): void }, 'member'>;

const SIZE = { width: 180, height: 30 };
const PITCH = { x: 196, y: 56 };
/** The view is fitted anew only when the tree has grown by this many rows or columns. */
const GROWTH = 2;

/** What the styles colour a member by, from red for 0 to green for 1. */
export const colourOf = ({ score, cases }: MemberView): CSSProperties =>
  ({ '--score': score, '--known': Number(cases > 0) }) as CSSProperties;

/** A member and all that it was bred from, the oldest first. */
export function lineageOf(members: MemberView[], id: number | undefined): MemberView[] {
  const ids = new Set([id]);
  for (const member of members.toReversed())
    if (ids.has(member.id)) for (const from of member.from) ids.add(from);
  return members.filter((member) => ids.has(member.id));
}

/** Each generation is a row, filled in order of birth, so that a new child never moves another. */
function placesOf(members: MemberView[]): Point[] {
  const places: Point[] = [];
  for (const { from } of members) {
    const y = Math.max(0, ...from.map((id) => (places[id]?.y ?? 0) + PITCH.y));
    places.push({ x: places.filter((place) => place.y === y).length * PITCH.x, y });
  }
  return places;
}

/** A curve from the foot of one member to the head of another, given their corners. */
function descent(from: Point, to: Point): string {
  const [start, end] = [from.x + SIZE.width / 2, to.x + SIZE.width / 2];
  const [foot, reach] = [from.y + SIZE.height, PITCH.y - SIZE.height];
  return `M${start},${foot} C${start},${foot + reach} ${end},${to.y - reach} ${end},${to.y}`;
}

export function FamilyTree({ id, members, picked, onPick }: Picking & { id: number }) {
  const places = placesOf(members);
  const reach = (axis: 'x' | 'y') =>
    Math.ceil((Math.max(...places.map((place) => place[axis])) / PITCH[axis] + 1) / GROWTH) *
    GROWTH *
    PITCH[axis];
  const extent = {
    x: 0,
    y: 0,
    width: Math.max(reach('x'), 2 * PITCH.x),
    height: Math.max(reach('y'), 4 * PITCH.y),
  };
  const nodes = members.map((member) => ({
    id: String(member.id),
    type: 'member',
    data: { member, isPicked: member.id === picked, onPick },
    position: places[member.id] as Point,
    ...SIZE,
    measured: SIZE,
  }));
  const lineage = lineageOf(members, picked);
  return (
    <Canvas
      label="Family tree, coloured by score"
      nodes={nodes}
      nodeTypes={nodeTypes}
      extent={extent}
      fitKey={`evolution ${id} ${extent.width} ${extent.height}`}
    >
      <svg className="canvas-lines" aria-hidden="true">
        {members.flatMap((member) =>
          member.from.map((from) => (
            <path
              key={`${from} ${member.id}`}
              className="canvas-line evolve-descent"
              data-lit={lineage.includes(member)}
              d={descent(places[from] as Point, places[member.id] as Point)}
            />
          )),
        )}
      </svg>
    </Canvas>
  );
}

function MemberBox({ data: { member, isPicked, onPick } }: NodeProps<MemberNode>) {
  const { id, name, status, isParent } = member;
  return (
    <button
      type="button"
      className="evolve-member"
      data-status={isParent ? 'parent' : status}
      style={colourOf(member)}
      title={`${name}: ${isParent ? 'Parent' : memberStatusWords[status]}`}
      aria-current={isPicked}
      onClick={() => onPick(id)}
    >
      {status === 'running' && <LoaderCircle className="spin" />}
      {status === 'winner' && <Trophy />}
      <span className="grow truncate">{name}</span>
      {member.cases > 0 && (
        <span className="numeric">
          <b>{formatScore(member.score)}</b> of {member.cases}
        </span>
      )}
    </button>
  );
}

const nodeTypes = { member: MemberBox };
