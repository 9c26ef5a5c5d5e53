import { type LucideIcon, Maximize2, Minimize2, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { IconButton } from '../../../ui/controls/button.tsx';
import { pickGene, useEditor } from '../store.ts';

interface PaneFrameProps {
  icon: LucideIcon;
  title: string;
  /** Says whose gene it is. */
  about: ReactNode;
  tools?: ReactNode;
  children: ReactNode;
}

/** What every open gene has around it. */
export function PaneFrame({ icon: Icon, title, about, tools, children }: PaneFrameProps) {
  const enlarged = useEditor((editor) => editor.enlarged);
  return (
    <section className="dna-pane fill" aria-label="Gene">
      <header className="toolbar">
        <Icon className="muted" />
        <h2 className="truncate">{title}</h2>
        <span className="dna-pane-about row grow muted">{about}</span>
        {tools}
        <IconButton
          icon={enlarged ? Minimize2 : Maximize2}
          label={enlarged ? 'Show the graph again' : 'Enlarge the gene'}
          onClick={() => useEditor.setState({ enlarged: !enlarged })}
        />
        <IconButton icon={X} label="Close the gene" onClick={() => pickGene(undefined)} />
      </header>
      {children}
    </section>
  );
}
