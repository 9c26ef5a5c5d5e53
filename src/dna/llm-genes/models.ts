import { callArguments, isCall } from '../parse/syntax.ts';
import { follow, isObject, optionOf, packageOrigin, positionalOf, textOf } from './trace/follow.ts';
import { at, calledName, type Expr, isPython, isSame, receiverOf } from './trace/program.ts';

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
  if (/^(conditional|ternary)_expression$/.test(expr.node.type)) return readChoice(written, depth);
  if (!isMaker(expr)) return { name: written, methods: [] };

  const given = callArguments(expr.node).map((node) => at(expr, node));
  const first = positionalOf(expr, 0);
  const named =
    NAME_OPTIONS.map((option) => optionOf(expr, option)).find(Boolean) ??
    (isPython(expr) ? undefined : given.find((each) => textOf(each) !== undefined)) ??
    (first && isObject(follow(first).node) ? undefined : first);
  const inner = named && readModel(named, depth + 1);
  return { name: inner?.name, maker: inner?.maker ?? expr, methods: [] };
}

/** Reads `A(model) if … else B(model)`. The name is known only if both sides take it from one place. */
function readChoice(written: Expr, depth: number): ModelSource {
  const expr = follow(written);
  const sides = expr.node.children
    .map((side) => readModel(at(expr, side), depth + 1))
    .filter(({ maker }) => maker);
  const [name, other] = sides.map((side) => side.name && follow(side.name));
  const choices = sides.flatMap(({ maker }) => maker ?? []);
  return sides.length === 2
    ? { name: isSame(name, other) ? name : written, choices, methods: [] }
    : { name: written, methods: [] };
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

export const vendorIn = (text: string): string | undefined =>
  VENDORS.find(({ pattern }) => pattern.test(text))?.name;

/** The vendor in front of a model's name, with its colon, as in `openai:gpt-5`. Ollama's `mistral:7b` has none. */
export function vendorPrefix(model: string): string {
  const prefix = /^[\w/-]+:(?!\d|latest$)/.exec(model)?.[0];
  return prefix && vendorIn(prefix) ? prefix : '';
}

/** Whose API the source says that it calls. */
export function vendorOf({ name, maker }: ModelSource): string | undefined {
  const origin = maker && packageOrigin(maker);
  const stated = maker && textOf(optionOf(maker, 'modelProvider') ?? optionOf(maker, 'preset'));
  return vendorIn(stated ?? (vendorPrefix(textOf(name) ?? '') || `${origin?.name} ${origin?.module}`));
}
