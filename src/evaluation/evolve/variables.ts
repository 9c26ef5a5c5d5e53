// What the children of some parents may differ in. Each function here takes one value for each base, in their order.

import { vendorPrefix } from '../../dna/llm-genes/models.ts';
import type { GraftOption, LlmAgentView, LlmGeneView } from '../../model/dna/llm-genes.ts';
import { alignParagraphs } from '../../model/dna/paragraphs.ts';
import type { PlanChange } from '../../model/dna/plan.ts';
import type { MergePreview } from '../../model/dna/views.ts';
import { type Option, optionSetting, UNUSED, type Variable } from '../../model/evolve/space.ts';

/** A variable, with the option that each base has by itself. `within` is the id of the variable that it is part of. */
export interface Found {
  variable: Omit<Variable, 'within'>;
  own: number[];
  within?: string;
}

/** One LLM agent as each base has it, if it does. */
type Role = (LlmAgentView | undefined)[];

const BRIEF_LENGTH = 48;

export function brief(text: string): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return `“${line.length > BRIEF_LENGTH ? `${line.slice(0, BRIEF_LENGTH - 1)}…` : line}”`;
}

const distinct = <Item>(items: (Item | undefined)[]): Item[] =>
  [...new Set(items)].filter((item) => item !== undefined);
const firstOf = (keys: (string | null | undefined)[]): string => keys.find(Boolean) ?? '';
const running = ({ strands }: MergePreview) => strands.filter(({ runs }) => runs);
const isWritable = (gene: LlmGeneView | undefined): gene is LlmGeneView =>
  gene !== undefined && gene.status === 'kept' && !gene.computed && !gene.cannotSet;

export function findVariables(previews: MergePreview[], names: string[]): Found[] {
  const roles = rolesOf(previews);
  const ofAgents = roles.flatMap((role) => {
    const found = [...prompts(role), ...model(role, names), ...tools(role, previews[0]?.grafts ?? [])];
    const agent = role.find(Boolean)?.name;
    if (roles.length > 1) for (const { variable } of found) variable.label += ` (${agent})`;
    return found;
  });
  return [...ofAgents, ...hooks(previews), ...winners(previews)];
}

/** Parents with one LLM agent each play the same part, whatever it is called. Otherwise agents are paired by name. */
function rolesOf(previews: MergePreview[]): Role[] {
  const agents = previews.map((preview) => running(preview).flatMap(({ llmAgents }) => llmAgents));
  const isSingle = agents.every(({ length }) => length <= 1);
  const all = agents.flat();
  const isAmbiguous = (name: string) =>
    agents.some((own) => own.filter((each) => each.name === name).length > 1);
  const roleOf = ({ name, key }: LlmAgentView) => (isSingle ? '' : isAmbiguous(name) ? key : name);
  return distinct(all.map(roleOf)).map((role) =>
    agents.map((own) => own.find((agent) => roleOf(agent) === role)),
  );
}

function prompts(role: Role): Found[] {
  const partOf = ({ key }: LlmGeneView) => key.slice(key.lastIndexOf('.prompt') + '.prompt'.length);
  const own = role.map(
    (agent) => agent?.genes.filter((gene) => gene.kind === 'prompt' && isWritable(gene)) ?? [],
  );
  return distinct(own.flat().map(partOf)).flatMap((part): Found[] => {
    const found = own.map((each) => each.find((gene) => partOf(gene) === part));
    const genes = found.map((gene) => gene?.key ?? null);
    const changes = found.map((gene) => (gene ? [] : null));
    const [id, label] = [firstOf(genes), `Prompt${part.replace(/^\W/, ' ')}`];
    const texts = found.map((gene) => String(gene?.value ?? ''));
    const options = [{ label: "the parents' paragraphs", changes }];
    const paragraphs = paragraphRows(texts).map((versions, at): Found => {
      const taken = texts.map((text) => versions.findIndex((each) => paragraphsOf(text).includes(each)) + 1);
      const named = versions.map((text) => ({
        label: versions.length > 1 ? brief(text) : 'in',
        text,
        changes,
      }));
      return {
        variable: {
          id: `${id}#${at + 1}`,
          kind: 'paragraph',
          label: `Paragraph ${versions.length > 1 ? at + 1 : brief(versions[0] ?? '')}`,
          varies: true,
          options: [{ label: 'out', isOut: true, changes }, ...named],
        },
        own: taken.map((option, base) => (found[base] ? option : UNUSED)),
        within: id,
      };
    });
    const placeholders = found.map((gene) => gene?.placeholders ?? []);
    const variable = { id, kind: 'prompt' as const, label, varies: true, options, genes, placeholders };
    return [{ variable, own: found.map((gene) => (gene ? 0 : UNUSED)) }, ...paragraphs];
  });
}

const paragraphsOf = (text: string): string[] => alignParagraphs(text, '').flatMap(({ ours }) => ours ?? []);

/** Lines up any number of prompts. Each row has the versions of one paragraph. */
function paragraphRows(texts: string[]): string[][] {
  return texts.reduce((rows: string[][], text) => {
    const [known, earlier] = [rows.flat(), rows.values()];
    return alignParagraphs(rows.map(([first]) => first).join('\n\n'), text)
      .map(({ ours, theirs }) => [
        ...(ours === null ? [] : (earlier.next().value ?? [])),
        ...(theirs === null || known.includes(theirs) ? [] : [theirs]),
      ])
      .filter((versions) => versions.length > 0);
  }, []);
}

const settingKey = (agent: LlmAgentView | undefined, kind: string) =>
  [...(agent?.genes.filter(({ cannotSet }) => !cannotSet) ?? []), ...(agent?.unset ?? [])].find(
    (gene) => gene.kind === kind,
  )?.key;

/** Only a cantrip names its provider. In other frameworks the code goes on calling the address that it did. */
export function modelOption(
  agents: LlmAgentView[],
  { genes = [] }: Found['variable'],
  name: string,
  provider?: string,
): Option {
  const changes = genes.map((gene): PlanChange[] | null => {
    if (!gene) return null;
    const providerGene = settingKey(
      agents.find((agent) => settingKey(agent, 'model') === gene),
      'provider',
    );
    const choices: PlanChange[] = [{ type: 'set', gene, value: name }];
    return provider && providerGene
      ? [...choices, { type: 'set', gene: providerGene, value: provider }]
      : choices;
  });
  return { label: provider ? `${name} of ${provider}` : name, changes };
}

function model(role: Role, names: string[]): Found[] {
  const genes = role.map((agent) => settingKey(agent, 'model') ?? null);
  if (!genes.some(Boolean)) return [];
  const variable: Found['variable'] = {
    id: firstOf(genes),
    kind: 'model',
    label: 'Model',
    varies: true,
    options: [],
    genes,
  };
  const own = role.map((agent, base) => {
    if (!agent) return UNUSED;
    const [name, provider] = ['model', 'provider'].map((kind) => {
      const gene = agent.genes.find((each) => each.kind === kind);
      return gene?.computed || typeof gene?.value !== 'string' ? undefined : gene.value;
    });
    // A model that the source computes, or leaves to the default, has no name to give to another parent.
    const option = name
      ? modelOption(distinct(role), variable, name.slice(vendorPrefix(name).length), provider)
      : { label: `${names[base]}'s own`, changes: role.map((_, at) => (at === base ? [] : null)) };
    const known = variable.options.findIndex(({ label }) => label === option.label);
    return known === -1 ? variable.options.push(option) - 1 : known;
  });
  return [{ variable, own }];
}

function tools(role: Role, grafts: GraftOption[]): Found[] {
  const all = role.map((agent) => agent?.genes.filter(({ kind }) => kind === 'tool') ?? []);
  return distinct(all.flat().map(({ name }) => name)).flatMap((name): Found[] => {
    const found = all.map((own) => own.findLast((gene) => gene.name === name));
    const id = firstOf(found.map((gene) => gene?.key));
    const changes = (isIn: boolean) =>
      role.map((agent, base): PlanChange[] | null => {
        const gene = found[base];
        if (!agent) return null;
        if (gene?.graftedFrom)
          return [{ type: 'graft', gene: gene.graftedFrom, onto: agent.key, value: isIn }];
        if (gene) return isIn || !gene.cannotDrop ? [{ type: 'drop', gene: gene.key, value: !isIn }] : null;
        if (!isIn) return [];
        const graft = grafts.find(
          ({ tool, onto, refusal }) =>
            !refusal && onto === agent.key && found.some((each) => each?.key === tool),
        );
        return graft ? [{ type: 'graft', gene: graft.tool, onto: agent.key, value: true }] : null;
      });
    const options = [true, false].map((isIn) => ({
      label: isIn ? 'in' : 'out',
      isOut: !isIn,
      changes: changes(isIn),
    }));
    if (!role.some((_, base) => options.every((option) => option.changes[base]))) return [];

    const described = found.map((gene) => (isWritable(gene) && !gene.graftedFrom ? gene : undefined));
    const texts = distinct(described.map((gene) => gene && String(gene.value ?? '')));
    const description: Found['variable'] = {
      id: `${id}#description`,
      kind: 'description',
      label: `Description of ${name}`,
      varies: true,
      options: [],
      genes: described.map((gene) => gene?.key ?? null),
    };
    description.options = texts.map((text) => optionSetting(description, brief(text), text));
    const ownTexts = described.map((gene) => (gene ? texts.indexOf(String(gene.value ?? '')) : UNUSED));
    return [
      {
        variable: { id, kind: 'tool', label: `Tool ${name}`, varies: true, options },
        own: role.map((agent, base) => (agent ? Number(found[base]?.status !== 'kept') : UNUSED)),
      },
      ...(texts.length > 0 ? [{ variable: description, own: ownTexts, within: id }] : []),
    ];
  });
}

/** A hook may be all that guards an agent, so it varies only when the user says so. */
function hooks(previews: MergePreview[]): Found[] {
  const all = previews.map((preview) =>
    running(preview).flatMap(({ genes }) => genes.filter(({ shape }) => shape.kind === 'hook')),
  );
  return distinct(all.flat().map(({ key }) => key)).map((id) => {
    const found = all.map((own) => own.find(({ key }) => key === id));
    const options = [false, true].map((value) => ({
      label: value ? 'out' : 'in',
      isOut: value,
      changes: found.map((gene): PlanChange[] | null => (gene ? [{ type: 'drop', gene: id, value }] : null)),
    }));
    return {
      variable: { id, kind: 'hook', label: `Hook ${id}`, varies: false, options },
      own: found.map((gene) => (gene ? Number(gene.status === 'dropped') : UNUSED)),
    };
  });
}

function winners(previews: MergePreview[]): Found[] {
  const all = previews.map(({ findings }) =>
    findings
      .map((finding) => ({
        ...finding,
        fixes: finding.fixes.filter(({ change }) => change.type === 'winner'),
      }))
      .filter(({ fixes }) => fixes.length > 1),
  );
  return [...new Map(all.flat().map((clash) => [clash.id, clash])).values()].map(({ id, title, fixes }) => {
    const found = all.map((own) => own.find((clash) => clash.id === id));
    const options = fixes.map(({ label, change }) => ({
      label: label.replace(/^Keep /, ''),
      changes: found.map((clash) => (clash ? [change] : null)),
    }));
    return {
      variable: { id, kind: 'winner', label: `Winner where ${title}`, varies: false, options },
      own: found.map((clash) => clash?.fixes.findIndex(({ chosen }) => chosen) ?? UNUSED),
    };
  });
}
