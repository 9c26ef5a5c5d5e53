import { memo } from 'react';
import type { LinkPath } from './layout.ts';
import type { FlowLink } from './model.ts';

interface FlowLineProps {
  link: FlowLink;
  line: LinkPath;
  emphasis?: 'taken' | 'near' | 'unused' | 'faded';
  /** A pulse runs along the line whenever this number changes. */
  spark?: number;
  onPick(owner: string): void;
}

export const FlowLine = memo(function FlowLine({
  link,
  line: { path, head },
  emphasis,
  spark,
  onPick,
}: FlowLineProps) {
  return (
    <g className="canvas-line flow-line" data-kind={link.kind} data-emphasis={emphasis}>
      <path d={path} />
      {head && <path className="canvas-head" d={head} />}
      {Boolean(spark) && <path key={spark} className="canvas-spark" d={path} pathLength={1} />}
      {link.kind !== 'wakes' && (
        // biome-ignore lint/a11y/noStaticElementInteractions: the keyboard picks a route by its receiver's button
        <path className="canvas-hit nopan" d={path} onClick={() => onPick(link.owner)} />
      )}
    </g>
  );
});
