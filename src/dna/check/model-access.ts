import { posix } from 'node:path';
import type { ModelAccess } from '../../model/dna/llm-genes.ts';
import { PresetName, presets } from '../../model/llm/providers.ts';
import { fileText, isCode } from '../genome.ts';
import { cantrip } from '../llm-genes/frameworks/cantrip.ts';
import type { LlmAgent } from '../llm-genes/gene.ts';
import { graftFolders } from '../llm-genes/graft/record.ts';
import { readModel, VENDORS, vendorPrefix } from '../llm-genes/models.ts';
import { optionOf } from '../llm-genes/trace/follow.ts';
import { calledName } from '../llm-genes/trace/program.ts';
import { type Inheritance, inheritedNames } from '../merge/inheritance.ts';
import type { MergedStrand } from '../merge/merge.ts';
import { type CheckResult, placeOf } from './finding.ts';
import { about, type CheckedAgent } from './llm-agents.ts';

/** The variables that a strand is started with. Those that it could inherit count too, since another check asks about them. */
export function variablesOf(
  { name, analysis }: MergedStrand,
  inheritance: Inheritance[],
  access: ModelAccess,
): string[] {
  return [...access.variables, ...Object.keys(analysis.source.env), ...inheritedNames(inheritance, name)];
}

const statedValue = ({ genes }: LlmAgent, kind: string) => {
  const gene = genes.find((each) => each.kind === kind);
  return gene?.computed || typeof gene?.value !== 'string' ? undefined : gene.value;
};

/** Says so when a model's name is plainly that of another vendor's model. */
function wrongVendor(model: string | undefined, vendor: string): string | undefined {
  const name = model?.slice(vendorPrefix(model).length) ?? '';
  const maker = VENDORS.find(({ models }) => models?.test(name))?.name;
  const servesOwnOnly = VENDORS.some((each) => each.name === vendor && each.models);
  return maker && maker !== vendor && servesOwnOnly
    ? `${name} is a model of ${maker}, and the request goes to ${vendor}.`
    : undefined;
}

function cantripFault(
  agent: LlmAgent,
  variables: string[],
  { providers, ...access }: ModelAccess,
): string | undefined {
  const llm = optionOf(agent.site.call, 'llm');
  const maker = llm && readModel(llm).maker;
  if (!maker || calledName(maker.node) !== 'configuredLlm') return undefined;
  const [named, model] = [statedValue(agent, 'provider'), statedValue(agent, 'model')];
  if (!named && variables.some((name) => /^OPENAI_(API_KEY|BASE_URL)$/.test(name))) return undefined;
  const provider = providers.find(({ name }) => name === (named ?? access.default));
  if (!provider) {
    if (named) return `There is no provider named ${named}.`;
    if (!optionOf(maker, 'fallback')) return 'No provider is set.';
    return model && `No provider is set, so its fallback answers in place of ${model}.`;
  }
  const preset = PresetName.safeParse(provider.preset).data;
  if (preset && presets[preset].needsKey && !provider.hasKey)
    return `The provider ${provider.name} has no key.`;
  return wrongVendor(model, provider.preset);
}

function clientFault(agent: LlmAgent, variables: string[], access: ModelAccess): string | undefined {
  const { name = '', keys = [] } = VENDORS.find((each) => each.name === agent.vendor) ?? {};
  const { program } = agent.site.call;
  // Any model may be behind an address of the program's own, and it may need no key.
  const hasOwnAddress =
    program.mentions(/base_?url|api_base/i) ||
    variables.some((each) => each.startsWith(name.toUpperCase()) && /(BASE_URL|API_BASE)$/.test(each));
  if (keys.length === 0 || hasOwnAddress) return undefined;
  const hasKey = keys.some((key) => variables.includes(key));
  // The gateway lends the default provider to a client of OpenAI's API that has no key of its own.
  if (!hasKey && name === 'openai' && access.default !== undefined) return undefined;
  const passesOwnKey =
    program.mentions(/api_?key["']?\s*[=:]/i) && !program.mentions(new RegExp(`\\b${keys[0]}\\b`));
  return (
    wrongVendor(statedValue(agent, 'model'), name) ??
    (hasKey || passesOwnKey ? undefined : `Nothing gives it ${keys[0]}.`)
  );
}

export function unreachableModel(
  checked: CheckedAgent,
  variables: string[],
  access: ModelAccess,
): CheckResult[] {
  const { agent, genes } = checked;
  const fault = (agent.framework === cantrip ? cantripFault : clientFault)(agent, variables, access);
  const model = genes.find(({ after }) => after?.kind === 'model');
  if (!fault || !model?.after) return [];
  return [
    {
      kind: 'unreachable_model',
      subject: model.key,
      title: `${checked.title} cannot reach ${statedValue(agent, 'model') ?? 'a model'}`,
      consequence: `${fault} Choose another model, or add the provider or the key before you launch it.`,
      ...about(checked, model.after, model),
      fixes: [],
    },
  ];
}

const READ_VARIABLE =
  /(?:environ\[|environ\.get\(|getenv\()\s*["'](\w+)["']\s*[\])]|process\.env\.(\w+)(?!\w|\s*(?:\?\?|\|\|))/g;

/** Variables that a grafted tool reads with no default. Its parent's `.env` and secrets do not move with it. */
export function graftedVariables(
  { name, analysis: { source } }: MergedStrand,
  variables: string[],
): CheckResult[] {
  const folders = graftFolders(source).map(({ folder }) => `${folder}/`);
  const paths = [...source.files.keys()].filter(
    (path) => isCode(path) && folders.some((folder) => path.startsWith(folder)),
  );
  const found = paths.flatMap((path) =>
    [...(fileText(source.files, path) ?? '').matchAll(READ_VARIABLE)].map(
      (match) => [match[1] ?? match[2] ?? '', path] as const,
    ),
  );
  return [...new Map(found)]
    .filter(([variable]) => !variables.includes(variable))
    .map(([variable, path]) => ({
      kind: 'missing_variable',
      subject: `${name}:${variable}:graft`,
      title: `A tool in ${posix.dirname(path)} reads ${variable} from its environment`,
      consequence: 'Before you launch the new agent, store that secret and grant it, or set it in a .env.',
      strands: [name],
      genes: [],
      where: placeOf(name, { path }, undefined),
      fixes: [],
    }));
}
