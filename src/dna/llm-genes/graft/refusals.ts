import { fileText, type StrandDna } from '../../genome.ts';
import { ancestor } from '../../parse/syntax.ts';
import { analyse } from '../../read/analyse.ts';
import { faultyManifest } from '../../requirements.ts';
import type { FoundGene } from '../edit/strand.ts';
import { cantrip } from '../frameworks/cantrip.ts';
import { type LlmAgent, locate } from '../gene.ts';
import { readTool } from '../tools.ts';
import { bindingOf } from '../trace/bindings.ts';
import { follow, isFunction } from '../trace/follow.ts';
import { itemsOf } from '../trace/lists.ts';
import { type Expr, isPython, isSame } from '../trace/program.ts';
import { approvalRefusal, hasOwnGuard } from './guards.ts';
import type { ImportEnding } from './modules.ts';
import { type GraftTarget, type ToolPackage, tryPackTools } from './package.ts';
import { injectedParameters } from './python-signature.ts';

/** Whether a strand can be asked, and so be grafted whole. */
export const answersAsks = (strand: StrandDna): boolean =>
  analyse(strand).genes.some(({ shape }) => shape.kind === 'answer');

export const wholeRefusal = ({ framework, toolList }: LlmAgent): string | undefined =>
  framework !== cantrip
    ? 'Only a cantrip has a gate that asks another agent.'
    : toolList
      ? undefined
      : NO_LIST;

const NO_LIST = 'The agent has no list of tools that a tool could be added to.';

/** The form that tools must take for an agent. */
export function targetOf({ framework, toolList, site }: LlmAgent): GraftTarget {
  const { file, program } = toolList?.expr ?? site.call;
  const extension = /\.\w+$/.exec(file.path)?.[0] ?? '.ts';
  const [own] = file.module.imports.filter(({ module }) => /^(\.|@\/)/.test(module));
  const isCompiled = program.files.has('tsconfig.json') && framework !== cantrip;
  const written = own && (/\.[jt]s$/.exec(own.module)?.[0] ?? '');
  const ending = extension === '.ts' ? (written ?? (isCompiled ? '.js' : '.ts')) : '.ts';
  return { framework: framework.label, extension, ending: ending as ImportEnding };
}

/** The lists that are given to what runs an agent's tools, where those are not the agent's own list. */
export function runnerLists(agent: LlmAgent, toolNames: string[]): Expr[] {
  const { framework, site, toolList } = agent;
  const lists = site.call.program
    .callsTo(...(framework.toolRunners ?? []))
    .flatMap((call) => ['tools', '0'].flatMap((path) => locate(call, path).given ?? []).slice(0, 1));
  const runsOurs = (list: Expr) =>
    itemsOf(list).some((item) => toolNames.includes(readTool(item, framework).name));
  return lists.filter((list) => !isSame(follow(list), toolList?.expr) && runsOurs(list));
}

export const toolNamesOf = ({ genes }: LlmAgent): string[] =>
  genes.filter(({ kind }) => kind === 'tool').map(({ name }) => name);

/**
 * How a tool can be written in an agent's list with no code moved: a cantrip's built-in gate, or a tool of the same
 * file, which then shares its data with the agent that had it.
 */
export function sourceAtHand(
  { gene: { entry, many }, agent }: FoundGene,
  { toolList, framework }: LlmAgent,
): string | undefined {
  if (!entry || !toolList || many || agent.framework !== framework) return undefined;
  const { node } = entry;
  if (node.type === 'string') return node.text;
  const list = toolList.expr;
  const binding =
    node.type.endsWith('identifier') &&
    entry.program === list.program &&
    entry.file === list.file &&
    bindingOf(entry);
  const isDefined = binding && (binding.start < list.node.start || ancestor(list.node, isFunction));
  return isDefined && bindingOf(list, node.text) === binding ? node.text : undefined;
}

/** Why no tool can be added to an agent, whatever the tool. */
function recipientRefusal(agent: LlmAgent): string | undefined {
  const { framework, toolList, site } = agent;
  if (framework.runsNoTools)
    return 'This program calls its model directly and runs tools by its own code, so nothing would run a new one.';
  if (!toolList) return NO_LIST;
  const filter = framework.toolFilters?.find((path) => locate(site.call, path).given);
  if (filter)
    return `The agent offers only the tools that its ${filter} names, so the model would not see a new one.`;
  const { file, hops } = toolList.expr;
  if (
    /\.c[jt]s$/.test(file.path) ||
    (!isPython(toolList.expr) && /\brequire\(/.test(file.text) && file.module.imports.length === 0)
  )
    return "The agent's code is loaded with require(), and a grafted tool is a module that must be imported.";
  const isListUsedElsewhere = hops.some(
    ({ use }) =>
      file.module.nodes.filter(({ type, text }) => type === 'identifier' && text === use.node.text).length >
        2 || use.file !== file,
  );
  const isUnrun = site.model && !isListUsedElsewhere && runnerLists(agent, toolNamesOf(agent)).length === 0;
  return isUnrun
    ? "No ToolNode is seen to run this model's tools, so nothing would run a new one."
    : undefined;
}

function fitRefusal({ gene, agent: from }: FoundGene, onto: LlmAgent): string | undefined {
  const [isFromPython, isOntoPython] = [isPython(gene.expr), isPython(onto.site.call)];
  const isSameFramework = from.framework === onto.framework && isFromPython === isOntoPython;
  if (gene.many)
    return 'These tools are computed when the agent runs, so parsing cannot tell what they need.';
  if (!isFromPython && isOntoPython) return 'A TypeScript tool cannot run in a Python agent.';
  if (!isSameFramework && !isFromPython)
    return `It is written for ${from.framework.label}, and the agent for ${onto.framework.label}.`;
  if (isFromPython && !isOntoPython && onto.framework !== cantrip)
    return 'Of the agents in TypeScript, only a cantrip can run a Python tool.';
  if (!isSameFramework && !gene.implementation)
    return `It is not a Python function, so it works only in ${from.framework.label}.`;
  if (!isSameFramework && isOntoPython && !gene.implementation?.node.text.includes(`def ${gene.name}(`))
    return `Its name is set in a way that only ${from.framework.label} knows.`;

  if (!isSameFramework && hasOwnGuard(gene))
    return `It has an approval or a guardrail, which only ${from.framework.label} would apply.`;

  const context = gene.implementation && injectedParameters(gene.implementation).find(({ isUsed }) => isUsed);
  const type = /\[\s*([A-Z]\w*)\s*\]/.exec(context?.type?.text ?? '')?.[1];
  const { program } = onto.site.call;
  const isGiven =
    isSameFramework && (!type || /^(None|Any)$/.test(type) || program.mentions(new RegExp(`\\b${type}\\b`)));
  return context && !isGiven
    ? `It reads ${context.name.text}${type ? ` (${type})` : ''}, which its own program passes to each run and this one does not.`
    : undefined;
}

const packed = new WeakMap<object, Map<string, ToolPackage | string>>();

/** The editor asks about every pair of a tool and an agent after each choice, so a tool is taken apart only once. */
function packedAlone(donor: StrandDna, tool: FoundGene, target: GraftTarget): ToolPackage | string {
  const byTarget = packed.get(tool.gene) ?? new Map<string, ToolPackage | string>();
  packed.set(tool.gene, byTarget);
  const key = JSON.stringify(target);
  const result = byTarget.get(key) ?? tryPackTools(donor, [tool], target);
  byTarget.set(key, result);
  return result;
}

/** Why a tool of `donor` cannot be grafted onto an agent, as a sentence. It is undefined when it can. */
export function graftRefusal(donor: StrandDna, tool: FoundGene, onto: LlmAgent): string | undefined {
  if (tool.gene.kind !== 'tool') return 'Only a tool, or a parent that answers asks, can be grafted.';
  if (tool.agent === onto) return 'The agent has this tool already.';
  const isAtHand = sourceAtHand(tool, onto) !== undefined;
  const reason =
    recipientRefusal(onto) ?? (isAtHand ? undefined : fitRefusal(tool, onto)) ?? approvalRefusal(tool, onto);
  if (reason || isAtHand) return reason;
  const result = packedAlone(donor, tool, targetOf(onto));
  if (typeof result === 'string') return result;
  const { entry, files } = onto.site.call.program;
  const manifest = result.requirements.length > 0 && faultyManifest({ entry, files });
  if (manifest) return `It needs packages, and the agent's ${manifest} does not parse. Mend that file first.`;
  const [taken] =
    [...result.shared].find(([path, content]) => files.has(path) && fileText(files, path) !== content) ?? [];
  return taken && `It reads ${taken}, and the agent has another file of that name.`;
}
