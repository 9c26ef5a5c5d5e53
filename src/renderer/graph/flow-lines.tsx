import { memo } from 'react';
import { pathsOf } from './flow-layout.ts';
import type { FlowLink } from './flow-model.ts';
import type { Point } from './geometry.ts';

interface FlowLineProps {
  link: FlowLink;
  points: Point[];
  emphasis?: 'taken' | 'near' | 'unused' | 'faded';
  /** A spark runs down the line whenever this changes. */
  spark?: number;
  onPick(owner: string): void;
}

export const FlowLine = memo(function FlowLine({ link, points, emphasis, spark, onPick }: FlowLineProps) {
  const { line, head } = pathsOf(link, points);
  return (
    <g className="canvas-line flow-line" data-kind={link.kind} data-emphasis={emphasis}>
      <path d={line} />
      {head && <path className="canvas-head" d={head} />}
      {Boolean(spark) && <path key={spark} className="canvas-spark" d={line} pathLength={1} />}
      {link.kind !== 'wakes' && (
        // biome-ignore lint/a11y/noStaticElementInteractions: the keyboard picks a route by its receiver's button
        <path className="canvas-hit nopan" d={line} onClick={() => onPick(link.owner)} />
      )}
    </g>
  );
});
