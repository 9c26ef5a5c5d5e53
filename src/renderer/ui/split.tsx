import { type ReactNode, useId, useMemo } from 'react';
import { Group, Panel, Separator, usePanelRef } from 'react-resizable-panels';

interface SplitProps {
  /** The name that its position is remembered under. */
  id: string;
  /** Where `pane` goes; the children take the rest. */
  side: 'left' | 'right' | 'bottom';
  pane: ReactNode;
  /** The pane's first size, in pixels. */
  size: number;
  /** The least room that the children keep, in pixels. The pane shrinks to leave it. */
  leave?: number;
  open?: boolean;
  /** With this, dragging the pane shut closes it. */
  onOpenChange?(open: boolean): void;
  children: ReactNode;
}

const SMALLEST = 140;
const clipped = { overflow: 'hidden', display: 'flex', flexDirection: 'column' } as const;

/** A pane beside the main content, behind a divider that drags and remembers its position. */
export function Split({ id, side, pane, size, leave, open = true, onOpenChange, children }: SplitProps) {
  const key = `split.${id}`;
  const panel = usePanelRef();
  const element = useId();
  const remembered = useMemo(() => (open && Number(localStorage.getItem(key))) || size, [key, size, open]);

  function dragged(): void {
    const pixels = panel.current?.getSize().inPixels;
    if (pixels === 0) onOpenChange?.(false);
    else if (pixels) localStorage.setItem(key, String(Math.round(pixels)));
  }

  const divider = open && <Separator className="separator" aria-label={`Resize ${id}`} />;
  const aside = open && (
    <Panel
      id={`${element}-pane`}
      panelRef={panel}
      defaultSize={remembered}
      minSize={SMALLEST}
      maxSize="75%"
      collapsible={Boolean(onOpenChange)}
      groupResizeBehavior="preserve-pixel-size"
      style={clipped}
    >
      {pane}
    </Panel>
  );
  return (
    <Group
      orientation={side === 'bottom' ? 'vertical' : 'horizontal'}
      style={{ flex: 1, minHeight: 0 }}
      onLayoutChanged={(_, { isUserInteraction }) => isUserInteraction && dragged()}
    >
      {side === 'left' && aside}
      {side === 'left' && divider}
      <Panel id={`${element}-rest`} minSize={leave} style={clipped}>
        {children}
      </Panel>
      {side !== 'left' && divider}
      {side !== 'left' && aside}
    </Group>
  );
}
