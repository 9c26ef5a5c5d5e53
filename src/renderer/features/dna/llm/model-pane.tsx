import { Check, Settings } from 'lucide-react';
import { useState } from 'react';
import type { LlmAgentView } from '../../../../model/dna/llm-genes.ts';
import type { ProviderModels } from '../../../../model/dna/models.ts';
import { presets } from '../../../../model/llm/providers.ts';
import { api } from '../../../app/api.ts';
import { showSettings, useFrameDialog } from '../../../app/layout.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Badge } from '../../../ui/controls/badge.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { SearchInput } from '../../../ui/forms/form.tsx';
import { TextOption } from '../genes/gene-form.tsx';
import { change } from '../store.ts';
import { type FoundLlmGene, genesOf, isEdited, keyOf, literalOf, setting, useValue } from './agents.ts';
import { LlmPane } from './llm-pane.tsx';
import { describePrice, usePrice } from './prices.ts';
import { SettingField, settingsOf } from './settings.tsx';

/** An agent's model and its sampling, beside the models that the workspace's providers have. */
export function ModelPane({ found }: { found: FoundLlmGene }) {
  const { agent } = found;
  const [[model], [provider]] = [genesOf(agent, 'model'), genesOf(agent, 'provider')];
  const [modelKey = '', providerKey] = [keyOf(agent, 'model'), keyOf(agent, 'provider')];
  const name = String(useValue(modelKey, model) ?? '');
  const sampling = settingsOf(agent, 'sampling');
  const priced = usePrice(!model?.computed && agent, literalOf(model), literalOf(provider));
  const price = priced?.price
    ? `${describePrice(priced.price)}, for a million tokens`
    : 'its price is not known';

  function pick(from: ProviderModels, picked: string): void {
    // An agent that names no provider follows the default one, and goes on doing so.
    const named = from.isDefault && !provider?.parent?.value ? null : from.name;
    change(setting(modelKey, model, picked), ...(providerKey ? [setting(providerKey, provider, named)] : []));
  }
  const keys = [modelKey, providerKey ?? '', ...sampling.map(({ key }) => key)];
  const hint =
    model && isEdited(model)
      ? `Was ${model.parent?.value ?? 'the default'}`
      : model?.computed
        ? 'Computed by the code'
        : undefined;
  return (
    <LlmPane found={found} title="Model" keys={keys} facts={priced?.model && `${priced.model}: ${price}`}>
      <div className="dna-gene">
        <div className="dna-form stack">
          <TextOption
            label="Model"
            hint={hint}
            placeholder="The default"
            value={name}
            check={() => model?.cannotSet}
            commit={(text) => change(setting(modelKey, model, text || null))}
          />
          {sampling.map((each) => (
            <SettingField key={each.key} setting={each} />
          ))}
        </div>
        <div className="fill">
          {model?.cannotSet ? (
            <Notice banner>{model.cannotSet}</Notice>
          ) : (
            <ModelList
              agent={agent}
              current={{ model: priced?.model, provider: literalOf(provider) }}
              onPick={pick}
            />
          )}
        </div>
      </div>
    </LlmPane>
  );
}

/** Why an agent's code cannot reach a provider's models. A cantrip reaches any, and other code only its own API. */
function mismatch(agent: LlmAgentView, { preset }: ProviderModels): string | undefined {
  if (keyOf(agent, 'provider') || agent.vendor === null) return undefined;
  const fits = (agent.vendor === 'anthropic') === (preset === 'anthropic');
  return fits
    ? undefined
    : `${agent.name}'s code calls the ${agent.vendor} API, which this provider does not serve.`;
}

interface ModelListProps {
  agent: LlmAgentView;
  current: { model?: string; provider?: string };
  onPick(provider: ProviderModels, model: string): void;
}

function ModelList({ agent, current, onPick }: ModelListProps) {
  const [filter, setFilter] = useState('');
  // A provider may have been added in Settings meanwhile.
  const { data: providers, error } = useQuery(() => api.dna.models(), [useFrameDialog(({ open }) => open)]);
  return (
    <>
      <div className="dna-model-filter row">
        <SearchInput label="Find a model" value={filter} onChange={setFilter} />
        <Button small variant="ghost" icon={Settings} onClick={() => showSettings('models')}>
          Providers…
        </Button>
      </div>
      <ErrorNotice banner error={error} />
      {providers?.length === 0 && (
        <p className="muted padded">This workspace has no provider yet. Add one, or type a model's name.</p>
      )}
      <div className="dna-models scroll">
        {providers?.map((provider) => {
          const { name, preset, lacksKey, models } = provider;
          const fault = mismatch(agent, provider);
          const shown = fault
            ? []
            : models.filter(({ model }) => model.toLowerCase().includes(filter.trim().toLowerCase()));
          return (
            <section key={name} aria-label={name}>
              <h3 className="row">
                {name} <span className="muted">{presets[preset].label}</span>
                {lacksKey && <Badge tone="warning">no key</Badge>}
              </h3>
              {shown.length === 0 && <p className="small muted">{fault ?? 'No model of it matches.'}</p>}
              {shown.map(({ model, price }) => {
                const isCurrent = model === current.model && name === (current.provider ?? name);
                return (
                  <button
                    key={model}
                    type="button"
                    className="list-row small"
                    aria-current={isCurrent}
                    onClick={() => onPick(provider, model)}
                  >
                    <span className="mono truncate">{model}</span>
                    {isCurrent && <Check />}
                    <span className="dna-price muted numeric">
                      {price ? describePrice(price) : 'price unknown'}
                    </span>
                  </button>
                );
              })}
            </section>
          );
        })}
      </div>
    </>
  );
}
