import { Undo2, X } from 'lucide-react';
import type { LlmGeneView } from '../../../../model/dna/llm-genes.ts';
import { splitGeneKey } from '../../../../model/dna/plan.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { Field, TextArea } from '../../../ui/forms/form.tsx';
import { change, pickGene } from '../store.ts';
import { type FoundLlmGene, isEdited, setLeftOut, setting, useValue } from './agents.ts';
import { LlmPane } from './llm-pane.tsx';
import { WordDiff } from './prose.tsx';

/** A tool or a hand-off. */
export function ToolPane({ found, gene }: { found: FoundLlmGene; gene: LlmGeneView }) {
  const { key, kind, name, graftedFrom, target, cannotSet } = gene;
  const text = String(useValue(key, gene) ?? '');
  const dropped = gene.status === 'dropped';
  const cannotDrop = graftedFrom ? undefined : gene.cannotDrop;
  const tools = (
    <Button
      small
      icon={dropped ? Undo2 : X}
      disabled={!!cannotDrop}
      onClick={() => setLeftOut(found.agent, gene, !dropped)}
    >
      {dropped ? 'Put back' : 'Leave out'}
    </Button>
  );
  const facts = dropped
    ? 'It is left out of the result.'
    : graftedFrom && `Grafted from ${splitGeneKey(graftedFrom).strand}`;
  const hint = gene.computed
    ? 'The code computes this. What you type replaces the expression.'
    : 'The model reads this to decide when to call it.';
  return (
    <LlmPane found={found} title={name} keys={[key]} tools={tools} facts={facts}>
      <div className="stack scroll padded">
        {kind === 'handoff' ? (
          <p>
            {found.agent.name} can hand the conversation over to {gene.value ?? name}.
          </p>
        ) : (
          <Field label="Description" hint={cannotSet ?? hint}>
            <TextArea
              rows={4}
              value={text}
              readOnly={!!cannotSet || dropped}
              onChange={(value) => change(setting(key, gene, value))}
            />
          </Field>
        )}
        {isEdited(gene) && (
          <div className="field">
            <span className="field-label">Against its parent</span>
            <p className="dna-words">
              <WordDiff before={String(gene.parent?.value ?? '')} after={text} />
            </p>
          </div>
        )}
        {cannotDrop && <p className="small muted">{cannotDrop}</p>}
        {target && (
          <div>
            <Button small onClick={() => pickGene(target)}>
              Open that agent's prompt
            </Button>
          </div>
        )}
      </div>
    </LlmPane>
  );
}
