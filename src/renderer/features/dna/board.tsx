import { type ReactNode, useState } from 'react';
import type { MergePreview } from '../../../model/dna/views.ts';
import { Split } from '../../ui/split.tsx';
import { GenePane } from './genes/gene-pane.tsx';
import { findGene, strandOfGene } from './genes/genes.ts';
import { findLlmGene } from './llm/agents.ts';
import { ModelPane } from './llm/model-pane.tsx';
import { PromptPane } from './llm/prompt-pane.tsx';
import { WardsPane } from './llm/settings.tsx';
import { ToolPane } from './llm/tool-pane.tsx';
import { Parents } from './parents.tsx';
import { ResultColumn } from './result.tsx';
import { ResultGraph } from './result-graph.tsx';
import { useEditor } from './store.ts';
import { ToDo } from './to-do.tsx';

/** A pane's first size is a share of the window, or of the smallest that the board was made for. */
const across = (share: number) => Math.round(share * Math.max(1280, window.innerWidth));
const down = (share: number) => Math.round(share * Math.max(720, window.innerHeight));

/**
 * The parents and the result are on the left, over the to-do list, and the graph is on the right. An open gene takes
 * its room from the graph alone, so that no card moves when it is clicked.
 */
export function Board({ preview }: { preview: MergePreview }) {
  return (
    <Split id="cards" side="left" size={across(0.46)} leave={360} pane={<Cards preview={preview} />}>
      <GraphAndGene preview={preview} />
    </Split>
  );
}

function Cards({ preview }: { preview: MergePreview }) {
  const [folded, setFolded] = useState(false);
  const isListed = !folded && preview.findings.length > 0;
  const toDo = <ToDo preview={preview} listed={isListed} onFold={setFolded} />;
  return (
    <>
      <Split id="to-do list" side="bottom" size={down(0.22)} pane={toDo} open={isListed}>
        <Split
          id="parent cards"
          side="left"
          size={across(0.21)}
          leave={200}
          pane={<Parents preview={preview} />}
        >
          <ResultColumn preview={preview} />
        </Split>
      </Split>
      {!isListed && toDo}
    </>
  );
}

function paneFor(preview: MergePreview, key: string): ReactNode {
  const found = findLlmGene(preview, key);
  if (!found) {
    const [gene, strand] = [findGene(preview, key), strandOfGene(preview, key)];
    return gene && strand && <GenePane key={key} gene={gene} strand={strand} preview={preview} />;
  }
  const { kind, gene } = found;
  if (kind === 'prompt') return gene && <PromptPane key={key} found={found} gene={gene} preview={preview} />;
  if (kind === 'tool' || kind === 'handoff') return gene && <ToolPane key={key} found={found} gene={gene} />;
  return kind === 'ward' ? <WardsPane key={key} found={found} /> : <ModelPane key={key} found={found} />;
}

function GraphAndGene({ preview }: { preview: MergePreview }) {
  const picked = useEditor((editor) => editor.picked) ?? '';
  const enlarged = useEditor((editor) => editor.enlarged);
  const pane = paneFor(preview, picked);
  if (pane && enlarged) return pane;
  return (
    <Split id="open gene" side="bottom" size={down(0.47)} pane={pane} open={Boolean(pane)}>
      <ResultGraph preview={preview} />
    </Split>
  );
}
