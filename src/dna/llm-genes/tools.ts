import { child, isCall, lastName } from '../parse/syntax.ts';
import { keyOf, memberValue, stringValue } from '../parse/values.ts';
import type { Framework } from './frameworks/framework.ts';
import { type LlmGene, type Reading, readText, unsetReading } from './gene.ts';
import { follow, isClass, isFunction, isObject, optionOf, positionalOf, textOf } from './trace/follow.ts';
import type { Item } from './trace/lists.ts';
import { at, calledName, type Expr, isPython, isSame, maybeAt, receiverOf } from './trace/program.ts';
import { cleaned, type Prose, readProse } from './trace/prose.ts';

export type Tool = Reading &
  Pick<LlmGene, 'name' | 'entry' | 'many' | 'implementation'> & {
    /** For an agent that is used as a tool, the call that makes that agent. */
    agent?: Expr;
  };

/** The Python functions that are decorated with one of an agent's methods. */
export function decoratedBy(agent: Expr, methods: string[] = []): { decorator: Expr; definition: Expr }[] {
  if (methods.length === 0) return [];
  return agent.program
    .search('@', ({ type }) => type === 'decorator')
    .flatMap((decorator) => {
      const [written] = decorator.node.children;
      const method = written && isCall(written) ? written.children[0] : written;
      const owner = methods.includes(lastName(method) ?? '') ? child(method, 'object') : undefined;
      const definition = maybeAt(decorator, child(decorator.node.parent, 'definition'));
      return owner && definition && isSame(follow(at(decorator, owner)), agent)
        ? [{ decorator, definition }]
        : [];
    });
}

/** The decorators of a Python function that make it a tool. */
export const toolDecorators = (definition: Expr): Expr[] =>
  (definition.node.parent?.children ?? [])
    .filter(({ type, text }) => type === 'decorator' && /^@[\w.]*tool(_plain)?\b/.test(text))
    .map((node) => at(definition, node));

/** Reads one entry of a list of tools. */
export function readTool({ expr: entry, many }: Item, framework: Framework): Tool {
  const key = framework.keyedTools && !many ? keyOf(entry.node) : undefined;
  const written = key === undefined ? entry : at(entry, memberValue(entry.node));
  const tool = many ? undefined : describeTool(follow(written), framework);
  if (tool) return { ...tool, name: key ?? tool.name, entry };
  const { text } = written.node;
  const name = key ?? lastName(written.node) ?? calledName(written.node) ?? 'tools';
  return { name, value: text, computed: true, placeholders: [], expr: written, entry, many };
}

/** Reads a tool from its function, its constructor or its schema. */
export function describeTool(tool: Expr, { toolOptions }: Framework): Tool | undefined {
  const { node } = tool;
  const builtIn = stringValue(node);
  if (builtIn !== undefined) return { name: builtIn, ...unsetReading(tool) };
  const isDefinition = isFunction(node) || isClass(node);
  if (!isDefinition && !isCall(node) && !isObject(node)) return undefined;

  const nested = isObject(node) ? optionOf(tool, 'function') : undefined;
  const decorators = isDefinition
    ? toolDecorators(tool).flatMap((each) => maybeAt(each, each.node.children[0]) ?? [])
    : [];
  const options = isDefinition
    ? decorators.find((each) => isCall(each.node))
    : nested && isObject(follow(nested).node)
      ? follow(nested)
      : tool;
  const option = (keys: string[]) => options && keys.map((each) => optionOf(options, each)).find(Boolean);
  const wrapped = ['func', 'function', 'coroutine', '0', '1']
    .flatMap((each) => option([each]) ?? [])
    .map(follow);
  const definition = isDefinition
    ? tool
    : wrapped.find((each) => isFunction(each.node) || isClass(each.node));

  const name =
    textOf(option(toolOptions?.name ?? ['name'])) ??
    (options && isCall(options.node) ? textOf(positionalOf(options, 0)) : undefined) ??
    child(definition?.node, 'name')?.text ??
    textOf(option(['type'])) ??
    calledName(node);
  if (name === undefined) return undefined;
  const agent = /^as_?tool$/i.test(calledName(node) ?? '') ? receiverOf(tool) : undefined;
  const described = option(toolOptions?.description ?? ['description']) ?? (agent && positionalOf(tool, 1));
  const takesOne =
    options && (!isPython(tool) || isObject(options.node)) && option(['name', 'inputSchema', 'parameters']);
  const reading = described
    ? readText(described)
    : definition && isPython(definition) && definition.node.type !== 'lambda'
      ? readDocstring(definition)
      : unsetReading(tool, takesOne ? { type: 'option', expr: options, path: ['description'] } : undefined);
  const implementation = definition ?? namedFunction(tool, name);
  return {
    name,
    ...reading,
    agent: agent && follow(agent),
    implementation: implementation?.node.type === 'function_definition' ? implementation : undefined,
  };
}

/** The function that a schema describes is taken to be the one function of its name. */
function namedFunction(schema: Expr, name: string): Expr | undefined {
  if (!isObject(schema.node)) return undefined;
  const [only, ...others] = schema.program.search(
    name,
    (node) => isFunction(node) && child(node, 'name')?.text === name,
  );
  return others.length === 0 ? only : undefined;
}

/** The sections in which a docstring goes on to the parameters and the result. */
const SECTIONS =
  /\s*^[ \t]*((Args|Arguments|Parameters|Returns?|Raises|Yields):[ \t]*$|(Parameters|Returns)\n[ \t]*---|:(param|returns?)\b)/m;

/** The whole docstring of a Python function or class. */
export function docstringOf(definition: Expr): Prose | undefined {
  const [first] = child(definition.node, 'body')?.children ?? [];
  const [literal] = first?.type === 'expression_statement' ? first.children : [];
  const prose = literal?.type === 'string' ? readProse(at(definition, literal)) : undefined;
  return prose && cleaned(prose);
}

/** The description is the docstring up to its sections, which stay as they are when it is reworded. */
function readDocstring(definition: Expr): Reading {
  const whole = docstringOf(definition);
  if (!whole) return unsetReading(definition, { type: 'docstring', expr: definition });
  const end = SECTIONS.exec(whole.text)?.index ?? whole.text.length;
  const padded = (text: string) =>
    whole.padded(text + (end === 0 && whole.text ? '\n\n' : '') + whole.text.slice(end));
  return readText(whole.expr, { ...whole, text: whole.text.slice(0, end), padded });
}
