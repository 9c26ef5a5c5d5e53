import { Plus, X } from 'lucide-react';
import { useId, useState } from 'react';
import type { ProviderModels } from '../../../../model/dna/models.ts';
import type { Alternative, EvolutionRequest, GeneChoice } from '../../../../model/evolve/evolution.ts';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { Checkbox, Input, TextArea } from '../../../ui/forms/form.tsx';

type Values = Pick<EvolutionRequest, 'vary' | 'alternatives'>;

interface Props {
  genes: GeneChoice[];
  providers: ProviderModels[];
  values: Values;
  onChange(changes: Partial<Values>): void;
}

/** The genes that may vary, each with a tick and with the user's alternatives. */
export function GeneChoices({ genes, providers, values: { vary, alternatives }, onChange }: Props) {
  const [adding, setAdding] = useState<string>();
  const isTicked = (gene: GeneChoice | undefined) =>
    Boolean(gene && (vary[gene.id] ?? (gene.varies || gene.kind === 'paragraph')));
  function add(alternative: Alternative): void {
    onChange({ alternatives: [...alternatives, alternative], vary: { ...vary, [alternative.gene]: true } });
    setAdding(undefined);
  }
  return (
    <section className="stack" aria-label="Genes that may vary">
      <h3 className="eyebrow">Genes that may vary</h3>
      {genes.length === 0 && (
        <p className="muted">No prompt, model, tool or hook was found in these parents.</p>
      )}
      <ul className="evolve-genes">
        {genes.map((gene, at) => {
          const { id, kind, label, options, takesAlternatives } = gene;
          const isOpen =
            kind !== 'paragraph' || isTicked(genes.slice(0, at).findLast((each) => each.kind === 'prompt'));
          const own = alternatives.filter((each) => each.gene === id);
          const isToggle = options.includes('in');
          return (
            <li key={id} data-kind={kind}>
              <div className="row">
                <Checkbox
                  label={label}
                  hint={!isToggle && options.join(' · ')}
                  disabled={!isOpen}
                  checked={isOpen && isTicked(gene)}
                  onChange={(value) => onChange({ vary: { ...vary, [id]: value } })}
                />
                {takesAlternatives && (
                  <IconButton
                    small
                    icon={Plus}
                    label={`Add an alternative: ${label}`}
                    onClick={() => setAdding(id)}
                  />
                )}
              </div>
              {own.map((each, index) => (
                <div key={index} className="row evolve-alternative small">
                  <span className="grow truncate" title={each.value}>
                    {each.value}
                  </span>
                  <IconButton
                    small
                    icon={X}
                    label="Remove this alternative"
                    onClick={() => onChange({ alternatives: alternatives.filter((other) => other !== each) })}
                  />
                </div>
              ))}
              {adding === id && (
                <NewAlternative
                  gene={gene}
                  providers={providers}
                  onAdd={add}
                  onCancel={() => setAdding(undefined)}
                />
              )}
            </li>
          );
        })}
      </ul>
    </section>
  );
}

function NewAlternative({
  gene,
  providers,
  onAdd,
  onCancel,
}: {
  gene: GeneChoice;
  providers: ProviderModels[];
  onAdd(alternative: Alternative): void;
  onCancel(): void;
}) {
  const [text, setText] = useState('');
  const list = useId();
  const value = text.trim();
  const isModel = gene.kind === 'model';
  const having = isModel ? providers.filter(({ models }) => models.some(({ model }) => model === value)) : [];
  // An agent that names no provider follows the default one, and goes on doing so where that has the model.
  const provider = having.some(({ isDefault }) => isDefault) ? undefined : having[0]?.name;
  const field = {
    'aria-label': isModel ? 'Another model' : 'Another text',
    autoFocus: true,
    value: text,
    onChange: setText,
  };
  return (
    <div className="stack evolve-alternative">
      {isModel ? (
        <Input {...field} list={list} placeholder="A model's name" />
      ) : (
        <TextArea {...field} rows={4} placeholder="The whole text" />
      )}
      <datalist id={list}>
        {isModel &&
          [...new Set(providers.flatMap(({ models }) => models.map(({ model }) => model)))].map((model) => (
            <option key={model} value={model} />
          ))}
      </datalist>
      <div className="row">
        <Button small disabled={value === ''} onClick={() => onAdd({ gene: gene.id, value, provider })}>
          Add
        </Button>
        <Button small onClick={onCancel}>
          Leave it
        </Button>
      </div>
    </div>
  );
}
