import { Undo2, X } from 'lucide-react';
import { useState } from 'react';
import { splitGeneKey } from '../../../model/dna/plan.ts';
import type { GeneView, MergePreview, StrandView } from '../../../model/dna/views.ts';
import { AgentName } from '../../ui/badge.tsx';
import { Button, IconButton } from '../../ui/button.tsx';
import { Editor } from '../../ui/editor/index.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import { GeneForm } from './gene-form.tsx';
import { geneIcons } from './genes.ts';
import { change, pick } from './store.ts';

type Mode = 'source' | 'parent' | 'ancestor';

/** The picked gene: its options as a form, beside its source. */
export function GenePane({
  gene,
  strand,
  preview,
}: {
  gene: GeneView;
  strand: StrandView;
  preview: MergePreview;
}) {
  const [mode, setMode] = useState<Mode>('source');
  const { key, parent, origin, shape } = gene;
  const Icon = geneIcons[shape.kind];
  const original = { source: undefined, parent: parent?.source, ancestor: gene.ancestor }[mode];
  const modes: { value: Mode; label: string }[] = [{ value: 'source', label: 'Source' }];
  if (parent) modes.push({ value: 'parent', label: 'Diff with parent' });
  if (gene.ancestor !== undefined) modes.push({ value: 'ancestor', label: 'Diff with ancestor' });

  return (
    <section className="fill" aria-label="Gene">
      <header className="toolbar">
        <Icon className="muted" />
        <h2 className="mono truncate">{shape.name || splitGeneKey(key).id}</h2>
        <span className="muted">{shape.kind} of</span>
        <AgentName name={strand.name} />
        {origin.name !== strand.name && <span className="muted truncate">first from {origin.name}</span>}
        <span className="grow" />
        {parent && parent.source !== gene.source && (
          <Button
            small
            variant="ghost"
            icon={Undo2}
            onClick={() => change({ type: 'source', gene: key, value: null })}
          >
            Revert
          </Button>
        )}
        <Segmented label="Show" value={mode} options={modes} onChange={setMode} />
        <IconButton icon={X} label="Close the gene" onClick={() => pick(undefined)} />
      </header>
      <div className="dna-gene">
        <GeneForm gene={gene} strand={strand} preview={preview} />
        <Editor
          label="Source of the gene"
          language={strand.language}
          value={gene.source}
          original={original}
          names={strand.names}
          onChange={(text) =>
            change({ type: 'source', gene: key, value: text === parent?.source ? null : text })
          }
        />
      </div>
    </section>
  );
}
