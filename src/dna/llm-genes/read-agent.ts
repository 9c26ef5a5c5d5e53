import { uniqueNames } from '../genome.ts';
import { isCall } from '../parse/syntax.ts';
import type { AgentCall, Framework, RunCall, Site } from './frameworks/framework.ts';
import {
  idWord,
  type LlmAgent,
  type LlmGene,
  locate,
  type Reading,
  readValue,
  type Slot,
  unsetReading,
} from './gene.ts';
import { type ModelSource, readModel, statedPrefix, vendorOf } from './models.ts';
import { readPrompts } from './prompts.ts';
import { decoratedBy, describeTool, readTool, type Tool } from './tools.ts';
import { follow, optionOf, positionalOf, spelled, textOf } from './trace/follow.ts';
import { allItemsOf, type Item, itemsOf, laterItems } from './trace/lists.ts';
import { calledName, type Expr, isPython, isSame, receiverOf } from './trace/program.ts';

export interface NamedSite extends Site {
  id: string;
  name: string;
  framework: Framework;
}

/** A gene whose `id` is still only the part after its agent's. */
type UnnamedGene = LlmGene & { isUnset?: boolean };

interface Run {
  call: Expr;
  shape: RunCall;
}

/** Reads the genes of one agent. `all` are the strand's agents, to which it may hand off. */
export function readAgent(site: NamedSite, all: NamedSite[]): LlmAgent {
  const { call, shape, framework, id, name } = site;
  const runs = runsOf(site);
  const { model, gene: modelGene } = readModelGene(site, runs, all);
  const { list, tools } = readTools(site, model);
  const agentAt = (expr: Expr | undefined) => {
    const same = all.filter((other) => isSame(other.call, expr));
    return same.find(({ call: made }) =>
      [...made.frames].every(([owner, by]) => isSame(expr?.frames.get(owner), by)),
    );
  };

  const found: UnnamedGene[] = [
    ...readPrompts(site, framework).map(({ label, ...prompt }, index): UnnamedGene => {
      const own = label && index > 0 ? `prompt.${idWord(label)}` : 'prompt';
      return { ...prompt, id: own, kind: 'prompt', name: label && index > 0 ? `${name}: ${label}` : name };
    }),
    { ...modelGene, id: 'model', kind: 'model', name, prefix: statedPrefix(model, framework) },
    ...(model.maker && calledName(model.maker.node) === 'configuredLlm'
      ? settings('provider', model.maker, ['provider'])
      : []),
    ...settings('sampling', call, shape.sampling, shape),
    ...(model.maker ? settings('sampling', model.maker, framework.modelSampling) : []),
    ...tools.map(({ agent, ...tool }): UnnamedGene => {
      const required = shape.required?.flat().includes(tool.name);
      return { ...tool, id: `tool.${idWord(tool.name)}`, kind: 'tool', required, target: agentAt(agent)?.id };
    }),
    ...readHandoffs(site, all, agentAt),
    ...settings('ward', call, shape.wards, shape),
    ...runs.flatMap((run) => settings('ward', run.call, wardsIn(run), run.shape)),
    ...(shape.guardrails ?? []).flatMap((path) => readGuardrails(call, path)),
  ];
  const unique = uniqueNames();
  const stated = found.filter(({ isUnset }) => !isUnset);
  const unset = found.filter((gene, index) => {
    const isSecond = (other: UnnamedGene, at: number) =>
      other.id === gene.id && (!other.isUnset || at < index);
    return gene.isUnset && !found.some(isSecond);
  });
  const finished = ({ isUnset: _, ...gene }: UnnamedGene): LlmGene => ({
    ...gene,
    id: `${id}.${unique(gene.id)}`,
  });
  const vendor = vendorOf(model, framework) ?? (model.maker ? undefined : framework.vendor);
  return withInherited({
    id,
    name,
    framework,
    site,
    vendor,
    genes: stated.map(finished),
    unset: unset.map(finished),
    toolList: list,
  });
}

/**
 * Shows what a copy has from its original as expressions, such as `base.model`. A prompt or a model can be set in
 * their place. A tool or a setting cannot be added, since the new option would replace all of the original's.
 */
function withInherited(agent: LlmAgent): LlmAgent {
  const { call, shape, original } = agent.site;
  if (!original) return agent;
  const isInherited = (path = '') => !locate(call, path.replace(/\..*/, '')).given;
  const expression = (path = '') => ({ value: `${original.written}.${path}`, computed: true });
  const genes = agent.genes.map((gene) => {
    const path = gene.kind === 'prompt' || gene.kind === 'model' ? shape[gene.kind]?.[0] : undefined;
    return path && gene.value === null && isInherited(path) ? { ...gene, ...expression(path) } : gene;
  });
  if (isInherited(shape.tools) && hasTools(original.site)) {
    const tools = { ...unsetReading(call), ...expression(shape.tools), many: true };
    genes.push({ ...tools, id: `${agent.id}.tool.${idWord(tools.value)}`, kind: 'tool', name: tools.value });
  }
  return {
    ...agent,
    genes,
    vendor: isInherited(shape.model?.[0]) ? undefined : agent.vendor,
    unset: agent.unset.filter(({ kind }) => kind !== 'sampling' || !isInherited(shape.sampling?.[0])),
    toolList: isInherited(shape.tools) ? undefined : agent.toolList,
  };
}

const hasTools = ({ call, shape: { tools = '' }, original }: Site): boolean =>
  locate(call, tools).given !== undefined ||
  laterItems(call, tools).length > 0 ||
  (original !== undefined && hasTools(original.site));

const wardsIn = ({ call, shape: { wards, optionsAt } }: Run) =>
  isPython(call) || optionsAt === undefined
    ? wards
    : wards.map((path) => `${optionsAt}.${path.split('.').at(-1)}`);

/** The calls that run this agent. */
function runsOf({ call: made, framework, isRunBy }: NamedSite): Run[] {
  return (framework.runs ?? []).flatMap((shape) =>
    made.program.callsTo(...shape.names).flatMap((call) => {
      const given = shape.agent
        ? shape.agent.map((path) => locate(call, path).given).find(Boolean)
        : receiverOf(call);
      return given && (isSame(follow(given), made) || isRunBy?.(given)) ? [{ call, shape }] : [];
    }),
  );
}

function readModelGene(
  site: NamedSite,
  runs: Run[],
  all: NamedSite[],
): { model: ModelSource; gene: Reading } {
  const { call, shape } = site;
  const own = (shape.model ?? []).map((path) => locate(call, path, shape.positional));
  // A run's model holds for the agents that it is handed off to, which have no run of their own.
  const inFile = (other: NamedSite) => other.framework === site.framework && other.call.file === call.file;
  const governing = runs.length > 0 || !shape.handoffs ? runs : all.filter(inFile).flatMap(runsOf);
  const atRuns = governing.map((run) =>
    run.shape.model ? locate(run.call, run.shape.model).given : undefined,
  );
  const given =
    (atRuns.every(Boolean) ? atRuns[0] : undefined) ?? site.model ?? own.find((each) => each.given)?.given;
  if (!given) return { model: { methods: [] }, gene: unsetReading(call, own[0]?.slot) };
  const model = readModel(given);
  if (!model.name)
    return {
      model,
      gene: unsetReading(model.maker ?? given, model.maker && locate(model.maker, 'model').slot),
    };
  const gene = readValue(model.name);
  const written = model.methods.length > 0 && !model.maker && !model.choices ? model.name : given;
  // Where the code needs a model's object, a name cannot stand in for one that is computed.
  const needsObject = site.model || site.framework.needsModelObject;
  return {
    model,
    gene: gene.computed && model.name === written && needsObject ? { ...gene, slot: undefined } : gene,
  };
}

function settings(
  kind: 'provider' | 'sampling' | 'ward',
  owner: Expr,
  paths: string[] = [],
  { positional, required = [], notAdded = [] }: Pick<AgentCall, 'positional' | 'required' | 'notAdded'> = {},
): UnnamedGene[] {
  const isGiven = (path: string) => locate(owner, path, positional).given !== undefined;
  return paths.flatMap((path): UnnamedGene[] => {
    const keys = path.split('.');
    const name = spelled(owner, `${keys[0] === 'children' ? 'children.' : ''}${keys.at(-1)}`);
    const named = { id: kind === 'ward' ? `ward.${name}` : name, kind, name };
    const { given, slot } = locate(owner, path, positional);
    const canBeAdded = slot && !notAdded.includes(path);
    if (!given) return canBeAdded ? [{ ...unsetReading(owner, slot), ...named, isUnset: true }] : [];
    const isLast = required.some((group) => group.includes(path) && group.filter(isGiven).length === 1);
    const reading = readValue(stepCount(given) ?? given);
    const isFixed = reading.computed && notAdded.includes(path);
    return [{ ...reading, ...named, ...(isFixed && { slot: undefined }), entry: given, required: isLast }];
  });
}

/** The number in the AI SDK's `stopWhen: stepCountIs(5)`. */
function stepCount(condition: Expr): Expr | undefined {
  const calls = itemsOf(condition).map(({ expr }) => follow(expr));
  const counter = calls.find(({ node }) => /stepCount/i.test(calledName(node) ?? ''));
  return counter && positionalOf(counter, 0);
}

function readGuardrails(call: Expr, path: string): UnnamedGene[] {
  const { given } = locate(call, path);
  return (given ? itemsOf(given) : []).map(({ expr }) => {
    const name = textOf(expr) ?? textOf(optionOf(expr, 'name')) ?? idWord(expr.node.text);
    const value = spelled(call, path.slice(path.lastIndexOf('.') + 1));
    return { ...unsetReading(expr), value, id: `ward.${idWord(name)}`, kind: 'ward', name, entry: expr };
  });
}

function readTools(
  { call, shape, framework }: NamedSite,
  model: ModelSource,
): { list?: Slot; tools: Tool[] } {
  const binder = model.methods.find(({ node }) => framework.toolBinders?.includes(calledName(node) ?? ''));
  const own = shape.tools ? locate(call, shape.tools, shape.positional) : {};
  const given = own.given ?? (binder && (positionalOf(binder, 0) ?? optionOf(binder, 'tools')));
  const items: Item[] = [
    ...(given ? allItemsOf(given, framework.keyedTools) : []),
    ...(shape.tools ? laterItems(call, shape.tools) : []),
  ];
  const decorated = decoratedBy(call, framework.decorators?.tools).flatMap(({ decorator, definition }) => {
    const tool = describeTool(definition, framework);
    return tool ? [{ ...tool, entry: decorator }] : [];
  });
  return {
    list: given ? { type: 'value', expr: follow(given), written: given } : own.slot,
    tools: [...items.map((item) => readTool(item, framework)), ...decorated],
  };
}

function readHandoffs(
  site: NamedSite,
  all: NamedSite[],
  agentAt: (expr: Expr) => NamedSite | undefined,
): UnnamedGene[] {
  const { call, shape, framework } = site;
  const handoff = (expr: Expr, to: NamedSite | undefined, entry?: Expr): UnnamedGene => ({
    id: `handoff.${to?.id ?? idWord(expr.node.text)}`,
    kind: 'handoff',
    name: to?.name ?? expr.node.text,
    ...unsetReading(expr),
    value: to?.name ?? expr.node.text,
    computed: !to,
    entry,
    target: to?.id,
  });
  const { given } = shape.handoffs ? locate(call, shape.handoffs, shape.positional) : {};
  const items = [
    ...(given ? itemsOf(given) : []),
    ...(shape.handoffs ? laterItems(call, shape.handoffs) : []),
  ];
  const listed = items.map(({ expr }) => {
    const made = follow(expr);
    const wrapped = isCall(made.node) ? (optionOf(made, 'agent') ?? positionalOf(made, 0)) : undefined;
    return handoff(expr, agentAt(made) ?? (wrapped && agentAt(follow(wrapped))), expr);
  });
  const edges = framework.otherHandoffs?.(site, all) ?? [];
  const others = [...new Map(edges.map(({ to, expr }) => [to, expr]))];
  return [
    ...listed,
    ...others.map(([to, expr]) =>
      handoff(
        expr,
        all.find((each) => each === to),
      ),
    ),
  ];
}
