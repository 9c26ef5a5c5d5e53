import { GitMerge } from 'lucide-react';
import { useEffect, useState } from 'react';
import { formatCount, plural } from '../../../../base/format.ts';
import type { LlmGeneView } from '../../../../model/dna/llm-genes.ts';
import type { MergePreview } from '../../../../model/dna/views.ts';
import { Code } from '../../../ui/code.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { Notice } from '../../../ui/feedback/notice.tsx';
import { change, useEditor } from '../store.ts';
import { type FoundLlmGene, literalOf, promptLabel, setting, useValue } from './agents.ts';
import { OfferMenu, promptOffers } from './grafting.tsx';
import { LlmPane } from './llm-pane.tsx';
import { ParagraphMerge } from './paragraph-merge.tsx';
import { ProseEditor, WordDiff } from './prose.tsx';

type Mode = 'text' | 'paragraphs' | 'parent' | 'ancestor';

/** Each model has a tokenizer of its own. Most make about one token of four bytes. */
const estimateTokens = (text: string) => Math.ceil(new TextEncoder().encode(text).length / 4);

export function PromptPane({
  found,
  gene,
  preview,
}: {
  found: FoundLlmGene;
  gene: LlmGeneView;
  preview: MergePreview;
}) {
  const { key, parent, ancestor } = gene;
  const chosen = useEditor(({ plan }) => plan?.genes[key]);
  const text = String(useValue(key, gene) ?? '');
  const merge = chosen?.mergedWith;
  const [wanted, setMode] = useState<Mode>('text');
  useEffect(() => {
    if (merge?.prompt) setMode('paragraphs');
  }, [merge?.prompt]);
  const mode = wanted === 'paragraphs' && !merge ? 'text' : wanted;
  const isExpression = parent?.computed && chosen?.value === undefined;
  const before = { parent: String(parent?.value ?? ''), ancestor: String(ancestor ?? '') };
  const placeholders = [...new Set([...gene.placeholders, ...(parent?.placeholders ?? [])])];

  const modes: { value: Mode; label: string }[] = [{ value: 'text', label: 'Text' }];
  if (merge) modes.push({ value: 'paragraphs', label: 'Paragraphs' });
  modes.push({ value: 'parent', label: 'Diff with parent' });
  if (ancestor !== undefined) modes.push({ value: 'ancestor', label: 'Ancestor' });
  const tools = (
    <>
      <Segmented label="Show" value={mode} options={modes} onChange={setMode} />
      <OfferMenu offers={key === found.agent.key ? promptOffers(preview, found.agent) : []}>
        <IconButton icon={GitMerge} label="Merge with another prompt" />
      </OfferMenu>
    </>
  );
  const facts = !isExpression && describeSize(text, literalOf(parent), gene.placeholders);
  const set = (value: string) => change(setting(key, gene, value));

  return (
    <LlmPane found={found} title={promptLabel(gene)} keys={[key]} tools={tools} facts={facts}>
      {gene.cannotSet && <Notice banner>{gene.cannotSet}</Notice>}
      {mode === 'text' && isExpression && (
        <div className="stack scroll padded">
          <Notice
            actions={
              !gene.cannotSet && (
                <Button small onClick={() => set('')}>
                  Replace it with text
                </Button>
              )
            }
          >
            The code computes this prompt as it runs, so only its expression can be shown.
          </Notice>
          <Code text={text} language={found.strand.language} />
        </div>
      )}
      {mode === 'text' && !isExpression && (
        <ProseEditor
          label="Prompt"
          hint="Tell the model who it is, and how to work."
          text={text}
          placeholders={placeholders}
          onChange={gene.cannotSet ? undefined : set}
        />
      )}
      {mode === 'paragraphs' && merge && <ParagraphMerge {...{ gene, merge, preview }} />}
      {(mode === 'parent' || mode === 'ancestor') && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <div className="dna-prose scroll" tabIndex={0}>
          <WordDiff before={before[mode]} after={text} />
        </div>
      )}
    </LlmPane>
  );
}

function describeSize(text: string, parents: string | undefined, placeholders: string[]): string {
  const tokens = estimateTokens(text);
  const more = parents === undefined ? 0 : tokens - estimateTokens(parents);
  return [
    `About ${plural(tokens, 'token')}, estimated`,
    more !== 0 && `${formatCount(Math.abs(more))} ${more > 0 ? 'more' : 'fewer'} than its parent`,
    placeholders.length > 0 && plural(new Set(placeholders).size, 'placeholder'),
  ]
    .filter(Boolean)
    .join(' · ');
}
