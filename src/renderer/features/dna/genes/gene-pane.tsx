import { Undo2 } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { retypings } from '../../../../model/dna/changes.ts';
import { splitGeneKey } from '../../../../model/dna/plan.ts';
import type { GeneView, MergePreview, StrandView } from '../../../../model/dna/views.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { Editor } from '../../../ui/editor/index.tsx';
import { askToRename } from '../edits.ts';
import { change, useEditor } from '../store.ts';
import { GeneForm } from './gene-form.tsx';
import { geneIcons, groupOf } from './genes.ts';
import { PaneFrame } from './pane-frame.tsx';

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
  const original = { source: undefined, parent: parent?.source, ancestor: gene.ancestor }[mode];
  const modes: { value: Mode; label: string }[] = [{ value: 'source', label: 'Source' }];
  if (parent) modes.push({ value: 'parent', label: 'Diff with parent' });
  if (gene.ancestor !== undefined) modes.push({ value: 'ancestor', label: 'Diff with ancestor' });
  // A state has one name in all its genes, so a renaming is taken back for the whole flow.
  const words = new Set(parent && parent.source !== gene.source ? gene.source.split(/[^\p{L}\p{N}_]+/u) : []);
  const renamed = Object.entries(strand.formerNames).find(([now]) => words.has(now));
  const members = preview.strands.filter(({ name }) => groupOf(preview, key)?.strands.includes(name));

  const about = (
    <>
      <AgentName name={strand.name} />
      {origin.name !== strand.name && <span className="truncate">first from {origin.name}</span>}
    </>
  );
  const tools = (
    <>
      {parent && gene.edited && (
        <Button small variant="ghost" icon={Undo2} onClick={() => change(...retypings(gene, null))}>
          Revert
        </Button>
      )}
      {!gene.edited && renamed && (
        <Button small variant="ghost" icon={Undo2} onClick={() => askToRename(members, ...renamed)}>
          Revert {renamed[0]} to {renamed[1]}…
        </Button>
      )}
      <Segmented label="Show" value={mode} options={modes} onChange={setMode} />
    </>
  );
  return (
    <PaneFrame icon={geneIcons[shape.kind]} title={shape.name || splitGeneKey(key).id} {...{ about, tools }}>
      <div className="dna-gene">
        <GeneForm gene={gene} strand={strand} preview={preview} />
        <GeneSource gene={gene} strand={strand} original={original} />
      </div>
    </PaneFrame>
  );
}

/** The gene's text. The form writes to the same text, by way of the host, so each must keep what the other did. */
function GeneSource({ gene, strand, original }: { gene: GeneView; strand: StrandView; original?: string }) {
  const isPreviewed = useEditor(({ plan, previewed, previewError }) => plan === previewed && !previewError);
  const chosen = useEditor(({ plan }) => plan?.genes[gene.key]);
  const [typed, setTyped] = useState<string>();
  /** The form's choices that the text on screen shows. */
  const shownOptions = useRef<string>(undefined);
  useEffect(() => {
    if (isPreviewed) shownOptions.current = JSON.stringify(chosen?.options);
  }, [isPreviewed, chosen]);

  function retype(text: string): void {
    const { plan } = useEditor.getState();
    const options = plan?.genes[gene.key]?.options;
    // After a renaming, the parent's own text is an edit, since it has the old name.
    const isParents = text === gene.parent?.source && !plan?.strands[strand.name]?.renamings;
    const value = isParents ? null : text;
    setTyped(value ?? undefined);
    change(...retypings(gene, value, JSON.stringify(options) !== shownOptions.current));
  }

  const isOnlyTyping = typed !== undefined && chosen?.source === typed && !chosen.options;
  return (
    <Editor
      label="Source of the gene"
      language={strand.language}
      value={gene.source}
      current={isPreviewed && !isOnlyTyping}
      original={original}
      names={strand.names}
      onChange={retype}
    />
  );
}
