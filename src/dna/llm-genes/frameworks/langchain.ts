import { ancestor, callArguments, contains, spansWithin } from '../../parse/syntax.ts';
import { operator, stringValue } from '../../parse/values.ts';
import { readModel } from '../models.ts';
import {
  follow,
  functionName,
  isFunction,
  optionOf,
  packageOrigin,
  positionalOf,
  textOf,
} from '../trace/follow.ts';
import { itemsOf } from '../trace/lists.ts';
import { at, calledName, type Expr, isSame, maybeAt, type Program, receiverOf } from '../trace/program.ts';
import type { AgentCall, Framework, Site } from './framework.ts';

const MODULES = /^(@langchain\/|langchain|langgraph|deepagents)/;
const BINDERS = ['bind_tools', 'bindTools'];
const RUNNING = ['invoke', 'ainvoke', 'stream', 'astream', 'astream_events', 'streamEvents'];

const prebuilt = { model: ['model', 'llm'], tools: 'tools' };
const callLimits = ['middleware.runLimit', 'middleware.threadLimit'];
const byHand: AgentCall = { names: [] };

export const langchain: Framework = {
  label: 'LangChain',
  modules: MODULES,
  vendorInName: { makers: /^init_?chat_?model$/i },
  agents: [
    {
      ...prebuilt,
      names: ['create_agent', 'createAgent', 'create_deep_agent', 'createDeepAgent'],
      positional: ['model', 'tools'],
      prompt: ['systemPrompt', 'prompt'],
      wards: callLimits,
      required: [callLimits],
      notAdded: callLimits,
    },
    {
      ...prebuilt,
      names: [
        'create_react_agent',
        'createReactAgent',
        'create_tool_calling_agent',
        'createToolCallingAgent',
        'create_openai_tools_agent',
        'createOpenAIToolsAgent',
        'create_openai_functions_agent',
        'createOpenAIFunctionsAgent',
      ],
      positional: ['model', 'tools', 'prompt'],
      prompt: ['prompt', 'stateModifier', 'messagesModifier', 'messageModifier'],
    },
    {
      ...prebuilt,
      names: ['create_supervisor', 'createSupervisor'],
      positional: ['agents'],
      prompt: ['prompt'],
      handoffs: 'agents',
    },
  ],
  runs: [
    { names: RUNNING, positional: ['input', 'config'], wards: ['config.recursionLimit'], optionsAt: 1 },
    { names: ['AgentExecutor'], agent: ['agent'], wards: ['maxIterations', 'maxExecutionTime'] },
  ],
  modelSampling: ['temperature', 'topP', 'topK', 'maxTokens', 'frequencyPenalty', 'presencePenalty', 'seed'],
  toolBinders: BINDERS,
  toolRunners: ['ToolNode', 'AgentExecutor'],
  pythonToolMaker: 'langchain_core.tools.tool',
  approvals: ['middleware.interruptOn', 'interruptOn'],
  pausesBeforeTools,
  otherSites,
  otherHandoffs,
};

/** The constructors of the chat model that an expression stands for. Whatever is given tools is taken to be one. */
function chatModels(expr: Expr | undefined): Expr[] {
  const { maker, choices = [], methods = [] } = expr ? readModel(expr) : {};
  const made = (maker ? [maker] : choices).filter((each) => MODULES.test(packageOrigin(each)?.module ?? ''));
  return made.length > 0 ? made : methods.filter(({ node }) => BINDERS.includes(calledName(node) ?? ''));
}

/** A model that is called by hand or at the end of a chain. One that is seen to do neither is listed by itself. */
function otherSites(program: Program, known: Site[]): Site[] {
  const site = (call: Expr, model: Expr | undefined, messages?: Expr): Site[] =>
    chatModels(model).length > 0
      ? [{ call, shape: byHand, model, messages, isRunBy: (graph) => holds(graph, call) }]
      : [];
  const pipes = program.search('|', (node) => node.type === 'binary_operator' && operator(node) === '|');
  const sites = [
    ...program
      .callsTo(...RUNNING)
      .flatMap((call) => site(call, receiverOf(call), positionalOf(call, 0) ?? optionOf(call, 'input'))),
    ...program.callsTo('pipe').flatMap((call) => site(call, positionalOf(call, 0), receiverOf(call))),
    ...pipes.flatMap((pipe) => {
      const [left, right] = pipe.node.children;
      const last = left?.type === 'binary_operator' ? left.children[1] : left;
      return site(pipe, maybeAt(pipe, right), maybeAt(pipe, last));
    }),
  ];
  const given = known.map(
    ({ call }) => optionOf(call, 'model') ?? optionOf(call, 'llm') ?? positionalOf(call, 0),
  );
  const used = [...given, ...sites.map(({ model }) => model)].flatMap(chatModels);
  const isUnused = (call: Expr) => !used.some((maker) => isSame(maker, chatModels(call)[0]));
  const bound = program.callsTo(...BINDERS).filter(isUnused);
  used.push(...bound.flatMap(chatModels));
  const made = program.search('hat', (node) =>
    /^(Azure)?Chat[A-Z]|^init_?chat_?model$/i.test(calledName(node) ?? ''),
  );
  return [...sites, ...[...bound, ...made.filter(isUnused)].flatMap((call) => site(call, call))];
}

interface GraphNode {
  name: string;
  /** The call that adds it. */
  added: Expr;
  action: Expr;
}

function graphNodes(program: Program): GraphNode[] {
  return program.callsTo('add_node', 'addNode').flatMap((added) => {
    const given = positionalOf(added, 1) ?? optionOf(added, 'action') ?? positionalOf(added, 0);
    const action = given && follow(given);
    const name = textOf(positionalOf(added, 0)) ?? (action && functionName(action.node)) ?? given?.node.text;
    return action && name ? [{ name, added, action }] : [];
  });
}

/** Whether a node is the agent, holds it, or runs it. */
function runs({ action }: GraphNode, agent: Expr): boolean {
  if (action.file.path === agent.file.path && contains(action.node, agent.node)) return true;
  return spansWithin(action.file.module.nodes, action.node).some((node) => {
    const receiver = RUNNING.includes(calledName(node) ?? '') ? receiverOf(at(action, node)) : undefined;
    const called = receiver && follow(receiver);
    return called?.file.path === agent.file.path && contains(called.node, agent.node);
  });
}

/** The builder that a chain of calls such as `new StateGraph().addNode().compile()` starts from. */
function builderOf(expr: Expr): Expr {
  let current = follow(expr);
  for (
    let hop = 0, receiver = receiverOf(current);
    receiver && hop < 200;
    hop++, receiver = receiverOf(current)
  )
    current = follow(receiver);
  return current;
}

const holds = (graph: Expr, agent: Expr): boolean =>
  graphNodes(graph.program).some(
    (node) => isSame(builderOf(node.added), builderOf(graph)) && runs(node, agent),
  );

/** A graph that is to stop before another node than the agent's own is taken to stop before its tools. */
function pausesBeforeTools({ call }: Site): boolean {
  const graphs = call.program.callsTo('compile').filter((graph) => holds(graph, call));
  const own = graphNodes(call.program).filter((node) => runs(node, call));
  return [call, ...graphs]
    .flatMap((each) => optionOf(each, 'interruptBefore') ?? [])
    .flatMap((nodes) => itemsOf(nodes))
    .some(({ expr }) => !own.some(({ name }) => name === textOf(expr)));
}

/** The edges from an agent's node to other agents' nodes. A router leads to each node that it names. */
function otherHandoffs(site: Site, all: Site[]): { to: Site; expr: Expr }[] {
  const { program } = site.call;
  const nodes = graphNodes(program);
  const edges = program.callsTo('add_edge', 'addEdge', 'add_conditional_edges', 'addConditionalEdges');
  return nodes
    .filter((node) => runs(node, site.call))
    .flatMap(({ name, added, action }) => {
      const own = edges.filter(
        (edge) => textOf(positionalOf(edge, 0)) === name && isSame(builderOf(edge), builderOf(added)),
      );
      const routes = own.flatMap((edge) =>
        callArguments(edge.node)
          .slice(1)
          .slice(-1)
          .map((node) => follow(at(edge, node))),
      );
      const commands = program
        .callsTo('Command')
        .filter(({ node }) => ancestor(node, isFunction) === action.node);
      return [...routes, ...commands.flatMap((command) => optionOf(command, 'goto') ?? [])];
    })
    .flatMap((route) =>
      spansWithin(route.file.module.nodes, route.node).flatMap((node) => {
        const name = node.type === 'string' && node.field !== 'key' ? stringValue(node) : undefined;
        const target = nodes.find((each) => each.name === name);
        const to = target && all.find((other) => other !== site && runs(target, other.call));
        return to ? [{ to, expr: at(route, node) }] : [];
      }),
    );
}
