// Reads what a Python tool takes, and writes it as the Zod schema of a gate.

import { quote } from '../../edit/text.ts';
import { child, type Syntax, spansWithin } from '../../parse/syntax.ts';
import { evaluate, stringValue } from '../../parse/values.ts';
import { refusal } from '../edit/genes.ts';
import { docstringOf } from '../tools.ts';
import { follow, isClass, optionOf, type Parameter, parametersOf, textOf } from '../trace/follow.ts';
import { at, calledName, type Expr } from '../trace/program.ts';

/** The types of the parameters that a framework fills in, and that the model never sees. */
const INJECTED = /\b(RunContext(Wrapper)?|ToolContext|ToolRuntime|RunnableConfig|Injected\w+)\b/;

export interface InjectedParameter extends Parameter {
  isUsed: boolean;
}

export function injectedParameters({ node, file }: Expr): InjectedParameter[] {
  const body = spansWithin(file.module.nodes, child(node, 'body') ?? node);
  return parametersOf(node)
    .filter(({ type, name }) => (type ? INJECTED.test(type.text) : name.text === 'ctx'))
    .map((each) => ({
      ...each,
      isUsed: body.some(({ type, text }) => type === 'identifier' && text === each.name.text),
    }));
}

const text = (value: string) => quote('gate.ts', value);

/** `z.object({ … })` for a function's parameters, with a line for each. Throws for a type that JSON cannot carry. */
export function inputSchema(definition: Expr, indent: string): string {
  const docstring = docstringOf(definition)?.text ?? '';
  const injected = injectedParameters(definition).map(({ name }) => name);
  const fields = parametersOf(definition.node)
    .filter(({ name }) => name.type === 'identifier' && !injected.includes(name))
    .map((parameter) => {
      const line = new RegExp(`^[ \\t]*(?::param )?${parameter.name.text}(?: \\(.*?\\))?: +(.+)`, 'm');
      return `${indent}  ${field(definition, parameter, line.exec(docstring)?.[1], 0)},\n`;
    });
  return fields.length > 0 ? `z.object({\n${fields.join('')}${indent}})` : 'z.object({})';
}

function field(
  owner: Expr,
  { name, type, fallback }: Parameter,
  documented: string | undefined,
  depth: number,
): string {
  const notes = [type, fallback].flatMap((node) => (node ? spansWithin(owner.file.module.nodes, node) : []));
  const declared = notes.filter((node) => calledName(node) === 'Field').map((node) => at(owner, node));
  const annotated = /^(\w+\.)?Annotated\[/.test(type?.text ?? '')
    ? stringValue(notes.findLast((node) => node.type === 'string'))
    : undefined;
  const description =
    declared.map((call) => textOf(optionOf(call, 'description'))).find(Boolean) ?? documented ?? annotated;
  const isRequired = !fallback || /^Field\(\s*(\.\.\.|(?![^)]*default)\w+\s*=|\))/.test(fallback.text);
  const schema = type ? schemaOf(at(owner, type), depth) : 'z.unknown()';
  // A gate must describe every field, so one that Python leaves bare is described by its name.
  return `${name.text}: ${schema}${isRequired ? '' : '.optional()'}.describe(${text(description ?? name.text.replaceAll('_', ' '))})`;
}

const PLAIN_TYPES: Record<string, string> = {
  str: 'z.string()',
  int: 'z.number().int()',
  float: 'z.number()',
  bool: 'z.boolean()',
  None: 'z.null()',
  Any: 'z.unknown()',
  object: 'z.unknown()',
  date: 'z.iso.date()',
  datetime: 'z.iso.datetime({ local: true, offset: true })',
};

function schemaOf(written: Expr, depth: number): string {
  const unwrapped = (node: Syntax): Syntax =>
    node.type === 'type' && node.children[0] ? unwrapped(node.children[0]) : node;
  const expr = follow(at(written, unwrapped(written.node)));
  const { node } = expr;
  const inner = (each: Syntax | undefined) => (each ? schemaOf(at(expr, each), depth + 1) : 'z.unknown()');
  const union = (options: string[]) => {
    const others = options.filter((each) => each !== PLAIN_TYPES.None);
    return `${others.length === 1 ? others[0] : `z.union([${others.join(', ')}])`}${others.length < options.length ? '.nullable()' : ''}`;
  };
  const unfit = () => refusal(`It takes a ${written.node.text}, which a gate cannot be given as JSON.`);
  if (depth > 6) throw unfit();
  if (node.type === 'binary_operator' || node.type === 'union_type') return union(node.children.map(inner));
  if (isClass(node)) return classSchema(expr, depth) ?? inner(undefined);

  const [head = node, ...rest] = /^(generic_type|subscript)$/.test(node.type) ? node.children : [];
  const given = rest.flatMap((each) => (each.type === 'type_parameter' ? each.children : each));
  const name = head.text.slice(head.text.lastIndexOf('.') + 1);
  if (Object.hasOwn(PLAIN_TYPES, name)) return PLAIN_TYPES[name] ?? '';
  if (/^(list|sequence|iterable)$/i.test(name)) return `z.array(${inner(given[0])})`;
  if (/^(dict|mapping)$/i.test(name)) return `z.record(z.string(), ${inner(given[1])})`;
  if (name === 'Optional') return `${inner(given[0])}.nullable()`;
  if (name === 'Union') return union(given.map(inner));
  if (name === 'Annotated') return inner(given[0]);
  if (name === 'Literal') return literals(given.map(unwrapped));
  throw unfit();
}

const literals = (nodes: Syntax[]) =>
  `z.literal([${nodes.map((node) => (node.type === 'string' ? text(stringValue(node) ?? '') : JSON.stringify(evaluate(node)))).join(', ')}])`;

const ownMembers = (type: Expr): Expr[] =>
  (child(type.node, 'body')?.children ?? []).flatMap(({ children: [each] }) =>
    each?.type === 'assignment' ? at(type, each) : [],
  );

const FIELDLESS_BASES = /^(\w+\.)*(BaseModel|TypedDict|NamedTuple|Generic\[.*|ABC|object)$|=/;

/** A class's assignments, after those that it inherits. */
function membersOf(type: Expr, depth = 0): Expr[] {
  const inherited = (child(type.node, 'superclasses')?.children ?? [])
    .filter(({ text: name }) => !FIELDLESS_BASES.test(name))
    .flatMap((node) => {
      const base = follow(at(type, node));
      if (isClass(base.node) && depth < 6) return membersOf(base, depth + 1);
      throw refusal(`It takes a kind of ${node.text}, whose fields are not in its parent's source.`);
    });
  return [...inherited, ...ownMembers(type)];
}

/** An enum is its values. Any other class is an object of its annotated fields. */
function classSchema(type: Expr, depth: number): string | undefined {
  if (/Enum\b/.test(child(type.node, 'superclasses')?.text ?? ''))
    return literals(ownMembers(type).flatMap(({ node }) => child(node, 'right') ?? []));
  const byName = new Map(membersOf(type).map((member) => [child(member.node, 'left')?.text, member]));
  const fields = [...byName.values()].flatMap((member) => {
    const { node } = member;
    const parameter = {
      name: child(node, 'left') ?? node,
      type: child(node, 'type'),
      fallback: child(node, 'right'),
    };
    return parameter.type ? field(member, parameter, undefined, depth + 1) : [];
  });
  return fields.length > 0 ? `z.object({ ${fields.join(', ')} })` : undefined;
}
