import type { LlmAgentView, LlmGeneKind, LlmGeneView } from '../../../../model/dna/llm-genes.ts';
import type { GeneKey, GeneValue } from '../../../../model/dna/plan.ts';
import { TextOption } from '../genes/gene-form.tsx';
import { change } from '../store.ts';
import { type FoundLlmGene, genesOf, isEdited, setting, useValue } from './agents.ts';
import { LlmPane } from './llm-pane.tsx';

interface Setting {
  key: GeneKey;
  name: string;
  gene?: LlmGeneView;
}

/** An agent's settings of one kind, first those that its parent has, then the temperature. Setting one does not change their order. */
export function settingsOf(agent: LlmAgentView, kind: LlmGeneKind): Setting[] {
  const present = genesOf(agent, kind).map((gene): Setting => ({ key: gene.key, name: gene.name, gene }));
  const all = [...present, ...agent.unset.filter((each) => each.kind === kind)];
  const rank = ({ gene, name }: Setting) =>
    gene?.parent ? 0 : name === 'temperature' ? 1 : 1 + name.split('.').length;
  return all.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
}

export function WardsPane({ found }: { found: FoundLlmGene }) {
  const wards = settingsOf(found.agent, 'ward');
  return (
    <LlmPane
      found={found}
      title="Limits"
      keys={wards.map(({ key }) => key)}
      facts="Each holds for one run of the agent."
    >
      <div className="dna-settings scroll padded">
        {wards.map((ward) => (
          <SettingField key={ward.key} setting={ward} />
        ))}
      </div>
    </LlmPane>
  );
}

function parseSetting(text: string): GeneValue {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

/** An empty field takes the setting out of the source. */
export function SettingField({ setting: { key, name, gene } }: { setting: Setting }) {
  const value = useValue(key, gene);
  const dropped = gene?.status === 'dropped';
  const was = gene?.parent?.value;
  function check(text: string): string | undefined {
    if (text === '') return gene?.parent ? gene.cannotDrop : undefined;
    const isNumeric = typeof was === 'number' || /^[\d.,\s]+$/.test(text);
    if (isNumeric && typeof parseSetting(text) !== 'number') return 'Give a number, such as 0.5 or 2000.';
    return gene?.cannotSet;
  }
  const commit = (text: string) =>
    change(setting(key, gene, text === '' ? null : parseSetting(text)), {
      type: 'drop',
      gene: key,
      value: text === '' && Boolean(gene?.parent),
    });
  const hint =
    gene && (dropped || isEdited(gene)) ? `Was ${was}` : gene?.computed ? 'Computed by the code' : undefined;
  return (
    <TextOption
      label={name}
      hint={hint}
      placeholder="Not set"
      value={dropped ? '' : String(value ?? '')}
      check={check}
      commit={commit}
    />
  );
}
