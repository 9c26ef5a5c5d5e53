import { posix } from 'node:path';
import { type Files, type StrandDna, uniqueNames } from '../genome.ts';
import { ancestor, child, lastName } from '../parse/syntax.ts';
import type { AgentCall, Framework, Site } from './frameworks/framework.ts';
import { FRAMEWORKS } from './frameworks/index.ts';
import { idWord, type LlmAgent, locate } from './gene.ts';
import { readPrompts } from './prompts.ts';
import { type NamedSite, readAgent } from './read-agent.ts';
import {
  callersOf,
  enter,
  functionName,
  isFunction,
  optionOf,
  packageOrigin,
  textOf,
} from './trace/follow.ts';
import { at, calledNode, type Expr, Program } from './trace/program.ts';

const found = new WeakMap<Files, LlmAgent[]>();

/** The LLM agents in a strand's source, in the order of its files. Nothing is run. */
export function llmAgentsOf(strand: Pick<StrandDna, 'entry' | 'files'>): LlmAgent[] {
  const agents = found.get(strand.files) ?? findAgents(new Program(strand));
  found.set(strand.files, agents);
  return agents;
}

function findAgents(program: Program): LlmAgent[] {
  const sites = FRAMEWORKS.filter((framework) => isUsed(program, framework)).flatMap((framework) => {
    const listed = framework.agents.flatMap((shape) => sitesOf(program, framework, shape));
    return [...listed, ...(framework.otherSites?.(program, listed) ?? [])].flatMap((site) =>
      instancesOf(site, framework).map((instance) => ({ ...instance, framework })),
    );
  });
  const unique = uniqueNames();
  const named = sites
    .toSorted(({ namedAt: a }, { namedAt: b }) =>
      a.file.path === b.file.path ? a.node.start - b.node.start : a.file.path < b.file.path ? -1 : 1,
    )
    .map(({ namedAt, ...site }): NamedSite => {
      const stated = textOf(locate(site.call, 'name', site.shape.positional).given);
      const word = nameInCode(namedAt, site, stated);
      return { ...site, id: unique(idWord(word)), name: stated ?? word };
    });
  return named.map((site) => readAgent(site, named));
}

/** Most projects use one framework, and this spares parsing their files for the others. */
function isUsed(program: Program, { modules, usedIf }: Framework): boolean {
  const start = modules.source.slice(1).replaceAll('$', '\\b');
  return program.mentions(usedIf ?? new RegExp(`(from|import|require\\()\\s*['"]?${start}`));
}

function sitesOf(program: Program, framework: Framework, shape: AgentCall): Site[] {
  const isOurs = (call: Expr) => {
    const origin = packageOrigin(call);
    const written = calledNode(call.node)?.text.replace(/[\s?!]|\.with_(raw|streaming)_response/g, '') ?? '';
    return shape.names.some((name) => {
      if (!name.includes('.')) return origin?.name === name && framework.modules.test(origin.module);
      // A client is often made where parsing cannot follow it, so the method's name and a model are evidence enough.
      const isClient =
        (origin && framework.modules.test(origin.module)) || optionOf(call, 'model') !== undefined;
      return `.${written}`.endsWith(`.${name}`) && isClient;
    });
  };
  const names = shape.names.map((name) => name.slice(name.lastIndexOf('.') + 1));
  const aliases = names.flatMap((name) =>
    program
      .search(`${name} as `, (node) => node.field === 'alias' && child(node.parent, 'name')?.text === name)
      .map(({ node }) => node.text),
  );
  return program
    .callsTo(...names, ...aliases)
    .filter(isOurs)
    .map((call) => ({ call, shape }));
}

const MAX_INSTANCES = 24;

/** A function that is given its prompt stands for one agent at each place that calls it. */
function instancesOf(site: Site, framework: Framework): (Site & { namedAt: Expr })[] {
  const alone = [{ ...site, namedAt: site.call }];
  const hasText = (each: Site) =>
    readPrompts(each, framework).some(({ value, computed }) => value && !computed);
  const owner = ancestor(site.call.node, isFunction);
  const callers = owner && !hasText(site) ? callersOf(at(site.call, owner)) : [];
  if (!owner || callers.length > MAX_INSTANCES) return alone;
  const instances = callers.map((caller) => {
    const { frames } = enter(at(site.call, owner), caller);
    const within = (expr: Expr | undefined) => expr && { ...expr, frames };
    const [model, messages] = [within(site.model), within(site.messages)];
    return { ...site, call: { ...site.call, frames }, model, messages, namedAt: caller };
  });
  return instances.some(hasText) ? instances : alone;
}

/** An agent is known by its variable. A call that only gives a reply is known by the function that makes it. */
function nameInCode({ node, file }: Expr, { shape, messages }: Site, stated: string | undefined): string {
  const holder = ancestor(
    node,
    ({ type }) => !/^(await|await_expression|parenthesized_expression|binary_operator)$/.test(type),
  );
  const variable = /assignment|variable_declarator/.test(holder?.type ?? '')
    ? lastName(holder?.children[0])
    : undefined;
  const isChain = node.type === 'binary_operator' || lastName(calledNode(node)) === 'pipe';
  const givesReply =
    (messages && !isChain) || /^(generate|stream)|\.(?!create$)|s\.create$/.test(shape.names[0] ?? '');
  const owner = ancestor(node, (above) => isFunction(above) && functionName(above) !== undefined);
  const [outer, stem] = [owner && functionName(owner), posix.parse(file.path).name];
  return (givesReply ? (outer ?? variable) : (variable ?? stated ?? outer)) ?? stem;
}
