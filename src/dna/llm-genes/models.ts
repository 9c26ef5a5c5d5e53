import { callArguments, isCall } from '../parse/syntax.ts';
import type { Framework } from './frameworks/framework.ts';
import {
  enter,
  follow,
  isFunction,
  isObject,
  optionOf,
  packageOrigin,
  positionalOf,
  returnsOf,
  textOf,
} from './trace/follow.ts';
import {
  at,
  calledName,
  calledNode,
  type Expr,
  isPython,
  isSame,
  maybeAt,
  receiverOf,
} from './trace/program.ts';

/** How an agent's model is made. */
export interface ModelSource {
  /** The model's name, as it is written. It is absent where `maker` is not given one. */
  name?: Expr;
  /** The innermost constructor. */
  maker?: Expr;
  /** The constructors among which the program chooses when it runs. There is then no `maker`. */
  choices?: Expr[];
  /** The methods that are called on it, such as `bind_tools`. */
  methods: Expr[];
}

const METHODS = /^(bind_?tools|bind|with_?(structured_?output|retry|config|fallbacks))$/i;
const MAKERS =
  /^(Azure)?Chat(?!Prompt|Message)[A-Z]|[a-zI]Model$|^init_chat_model$|^(configured|provider|aiSdk)Llm$|^aisdk$/;
const PROVIDER_PACKAGES = /^@ai-sdk\/|ai-sdk-provider|-ai-provider/;
const NAME_OPTIONS = ['model', 'modelName', 'modelId', 'azureDeployment', 'deploymentName'];

function isMaker(call: Expr): boolean {
  const origin = isCall(call.node) ? packageOrigin(call) : undefined;
  if (!origin) return false;
  return MAKERS.test(origin.name) || PROVIDER_PACKAGES.test(origin.module) || origin.name === 'gateway';
}

/** Reads a model that is given by its name, or as an object that one or more constructors make. */
export function readModel(written: Expr, depth = 0): ModelSource {
  const expr = follow(written);
  const receiver = METHODS.test(calledName(expr.node) ?? '') ? receiverOf(expr) : undefined;
  if (depth > 8) return { name: written, methods: [] };
  if (receiver) {
    const inner = readModel(receiver, depth + 1);
    return { ...inner, methods: [expr, ...inner.methods] };
  }
  if (!isMaker(expr)) return readChoice(written, depth);

  const given = callArguments(expr.node).map((node) => at(expr, node));
  const first = positionalOf(expr, 0);
  const named =
    NAME_OPTIONS.map((option) => optionOf(expr, option)).find(Boolean) ??
    (isPython(expr) ? undefined : given.find((each) => textOf(each) !== undefined)) ??
    (first && isObject(follow(first).node) ? undefined : first);
  const inner = named && readModel(named, depth + 1);
  return { name: inner?.name, maker: inner?.maker ?? expr, methods: [] };
}

/** The values among which a condition chooses, or which the function that is called may return. */
function branchesOf(expr: Expr): Expr[] {
  const { node } = expr;
  if (node.type === 'conditional_expression')
    return [0, 2].flatMap((side) => maybeAt(expr, node.children[side]) ?? []);
  if (node.type === 'ternary_expression') return node.children.slice(1).map((side) => at(expr, side));
  const called = maybeAt(expr, calledNode(node));
  const definition = called && follow(called);
  return definition && isFunction(definition.node) ? returnsOf(enter(definition, expr)) : [];
}

/** Reads `A(model) if … else B(model)`. The name is known only if all sides take it from one place. */
function readChoice(written: Expr, depth: number): ModelSource {
  const sides = branchesOf(follow(written)).map((side) => readModel(side, depth + 3));
  const choices = sides.flatMap(({ maker, choices: inner = [] }) => maker ?? inner);
  if (choices.length < 2) return { name: written, methods: [] };
  const [name, ...others] = sides.map((side) => side.name && follow(side.name));
  return { name: others.every((other) => isSame(name, other)) ? name : written, choices, methods: [] };
}

/** Each vendor, with the variables from which its clients take a key. The first whose name is found wins. */
export const VENDORS: { name: string; pattern: RegExp; keys: string[]; models?: RegExp }[] = [
  { name: 'azure', pattern: /azure/i, keys: ['AZURE_OPENAI_API_KEY', 'AZURE_API_KEY'] },
  { name: 'bedrock', pattern: /bedrock/i, keys: [] },
  { name: 'vertex', pattern: /vertex/i, keys: [] },
  { name: 'openrouter', pattern: /openrouter/i, keys: ['OPENROUTER_API_KEY'] },
  { name: 'ollama', pattern: /ollama/i, keys: [] },
  { name: 'litellm', pattern: /litellm|compatible/i, keys: [] },
  { name: 'groq', pattern: /groq/i, keys: ['GROQ_API_KEY'] },
  { name: 'mistral', pattern: /mistral/i, keys: ['MISTRAL_API_KEY'] },
  { name: 'deepseek', pattern: /deepseek/i, keys: ['DEEPSEEK_API_KEY'] },
  {
    name: 'anthropic',
    pattern: /anthropic/i,
    keys: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
    models: /^claude-/,
  },
  {
    name: 'gemini',
    pattern: /google|gemini/i,
    keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'],
    models: /^gemini-/,
  },
  { name: 'openai', pattern: /openai/i, keys: ['OPENAI_API_KEY'], models: /^(gpt-[3-9]|o\d)/ },
];

const vendorIn = (text: string): string | undefined =>
  VENDORS.find(({ pattern }) => pattern.test(text))?.name;

/** The vendor in front of a model's name, with its colon, as in `openai:gpt-5`. Ollama's `mistral:7b` has none. */
export const vendorPrefix = (model: string): string =>
  /^(gateway\/)?[a-z_-]+:(?!\d|latest$)/.exec(model)?.[0] ?? '';

/** The vendor that a model's name starts with, where the framework reads one there. A client's class reads none. */
export function statedPrefix({ name, maker }: ModelSource, { vendorInName }: Framework): string {
  const isRead =
    !maker || (vendorInName?.makers.test(calledName(maker.node) ?? '') && !optionOf(maker, 'modelProvider'));
  return vendorInName && isRead ? vendorPrefix(textOf(name) ?? '') : '';
}

/** Whose API the source says that it calls. */
export function vendorOf(model: ModelSource, framework: Framework): string | undefined {
  const { maker } = model;
  const origin = maker && packageOrigin(maker);
  const stated = maker && textOf(optionOf(maker, 'modelProvider') ?? optionOf(maker, 'preset'));
  return vendorIn(stated ?? (statedPrefix(model, framework) || `${origin?.name} ${origin?.module}`));
}
