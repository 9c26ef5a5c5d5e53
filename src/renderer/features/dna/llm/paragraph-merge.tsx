import type { LlmGeneView } from '../../../../model/dna/llm-genes.ts';
import { alignParagraphs, defaultPick } from '../../../../model/dna/paragraphs.ts';
import { type ParagraphPick, type PromptMerge, splitGeneKey } from '../../../../model/dna/plan.ts';
import type { MergePreview } from '../../../../model/dna/views.ts';
import { AgentName, hueOf } from '../../../ui/agent-name.tsx';
import { change } from '../store.ts';
import { findLlmGene, literalOf } from './agents.ts';
import { Marked } from './prose.tsx';

type Side = 'ours' | 'theirs';
const sides: Side[] = ['ours', 'theirs'];

const takes = (pick: ParagraphPick, side: Side) => pick === side || pick === 'both';

function toggled(pick: ParagraphPick, side: Side): ParagraphPick {
  const [first, second] = sides.filter((each) => takes(pick, each) !== (each === side));
  return second ? 'both' : (first ?? 'neither');
}

/** Two prompts side by side. The result is the ticked paragraphs, read row by row. */
export function ParagraphMerge({
  gene,
  merge,
  preview,
}: {
  gene: LlmGeneView;
  merge: PromptMerge;
  preview: MergePreview;
}) {
  const parents = { ours: gene.parent, theirs: findLlmGene(preview, merge.prompt)?.gene?.parent };
  const strands = { ours: splitGeneKey(gene.key).strand, theirs: splitGeneKey(merge.prompt).strand };
  const rows = alignParagraphs(literalOf(parents.ours) ?? '', literalOf(parents.theirs) ?? '');
  return (
    <div className="dna-paragraphs scroll">
      {sides.map((side) => (
        <h3 key={side}>
          <AgentName name={strands[side]} />
        </h3>
      ))}
      {rows.flatMap((row, at) => {
        const pick = merge.picks?.[at] ?? defaultPick(row);
        const isShared = row.ours === row.theirs;
        function toggle(side: Side): void {
          const next = toggled(pick, side);
          const { [at]: _earlier, ...others } = merge.picks ?? {};
          const picks = next === defaultPick(row) ? others : { ...others, [at]: next };
          change({ type: 'mergePrompt', gene: gene.key, value: { ...merge, picks } });
        }
        return sides.slice(0, isShared ? 1 : 2).map((side) => {
          const text = row[side];
          if (text === null) return <span key={`${at} ${side}`} />;
          return (
            <label
              key={`${at} ${side}`}
              data-shared={isShared}
              style={isShared ? undefined : hueOf(strands[side])}
            >
              <input type="checkbox" checked={takes(pick, side)} onChange={() => toggle(side)} />
              <span>
                <Marked text={text} placeholders={parents[side]?.placeholders ?? []} />
              </span>
            </label>
          );
        });
      })}
    </div>
  );
}
