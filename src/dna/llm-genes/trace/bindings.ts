import { posix } from 'node:path';
import type { Module } from '../../parse/module.ts';
import { pythonScopes } from '../../parse/python-names.ts';
import { ancestor, ancestry, child, contains, inside, type Syntax, spansWithin } from '../../parse/syntax.ts';
import { typescriptScopes } from '../../parse/typescript-names.ts';
import { stringValue } from '../../parse/values.ts';
import { localFiles } from '../../read/analyse.ts';
import { at, calledName, type Expr, isPython } from './program.ts';

const SCOPES = [...pythonScopes.scopes, ...typescriptScopes.scopes];
const BLOCKS = ['block', 'statement_block', 'module', 'program'];
const indexes = new WeakMap<Module, Map<string, Syntax[]>>();

/** Every place in a file that binds `name`, in any scope. */
function bindingsIn(expr: Expr, name: string): Syntax[] {
  const { module } = expr.file;
  const { role } = isPython(expr) ? pythonScopes : typescriptScopes;
  const index =
    indexes.get(module) ??
    Map.groupBy(
      module.nodes.filter((node) => role(node) === 'binding'),
      ({ text }) => text,
    );
  indexes.set(module, index);
  return index.get(name) ?? [];
}

/** A definition's own name belongs to the scope around it. */
const scopeOf = (binding: Syntax) =>
  ancestor(binding, (above) => SCOPES.includes(above.type) && child(above, 'name') !== binding);

/** The value that is assigned where `target` is the left side. */
export const assignedValue = (target: Syntax): Syntax | undefined =>
  target.field === 'left' || target.field === 'name'
    ? (child(target.parent, 'right') ?? child(target.parent, 'value'))
    : undefined;

/** `x = None` and `let x` only make room for the value that comes later. */
function isPlaceholder(binding: Syntax): boolean {
  const declares = ['assignment', 'variable_declarator'].includes(binding.parent?.type ?? '');
  return declares && ['none', 'null', 'undefined'].includes(assignedValue(binding)?.type ?? 'none');
}

/** The one place that gives `name` its value where `use` is. It is undefined when that depends on the run. */
export function bindingOf(use: Expr, name = use.node.text): Syntax | undefined {
  const global = use.file.module.bindings.get(name) ?? [];
  const local = bindingsIn(use, name).filter((binding) => !global.includes(binding));
  const scopes = ancestry(use.node).filter(({ type }) => SCOPES.includes(type));
  // A Python method does not see the names of its class.
  const visible = scopes.filter(({ type }, index) => type !== 'class_definition' || index === 0);
  const scope = visible.find((each) => local.some((binding) => scopeOf(binding) === each));
  const all = scope ? local.filter((binding) => scopeOf(binding) === scope) : global;
  const given = all.length > 1 ? all.filter((binding) => !isPlaceholder(binding)) : all;
  if (given.length < 2) return given[0];

  // A function runs after its module has, so it sees the last value.
  const runsLater = use.node.parent === undefined || (!scope && scopes.length > 0);
  const last = given.findLast((binding) => runsLater || (binding.parent?.end ?? 0) <= use.node.start);
  const block = last && (inside(last, ...BLOCKS) ?? last);
  return block && contains(block, use.node) ? last : undefined;
}

const reassignments = new WeakMap<Module, Syntax[]>();

/** The right sides of `name += …`, and in TypeScript of `name = …`, for the variable that `binding` makes. */
export function additionsTo(within: Expr, binding: Syntax): Expr[] {
  const { module } = within.file;
  const all =
    reassignments.get(module) ??
    module.nodes.filter(({ type }) => /^augmented_|^assignment_expression$/.test(type));
  reassignments.set(module, all);
  return all.flatMap((node) => {
    const [left, right] = [child(node, 'left'), child(node, 'right')];
    return left?.text === binding.text && right && bindingOf(at(within, left)) === binding
      ? at(within, right)
      : [];
  });
}

/** The names that an expression or a statement uses. */
export function namesIn(expr: Expr): Expr[] {
  const { role } = isPython(expr) ? pythonScopes : typescriptScopes;
  return spansWithin(expr.file.module.nodes, expr.node)
    .filter((node) => role(node) === 'reference')
    .map((node) => at(expr, node));
}

/** What an import takes. `name` is absent for the module as a whole. */
export interface Imported {
  module: string;
  name?: string;
  statement: Syntax;
}

/** The import or the `require` that `binding` is a part of. */
export function importOf(binding: Syntax): Imported | undefined {
  const statement = inside(binding, 'import_statement', 'import_from_statement');
  if (!statement) return requiredBy(binding);
  const { parent } = binding;
  const source = stringValue(child(statement, 'source'));
  if (source !== undefined) {
    const name = parent?.type === 'import_specifier' ? parent.children[0]?.text : 'default';
    return { module: source, name: parent?.type === 'namespace_import' ? undefined : name, statement };
  }
  const named = parent?.type === 'aliased_import' ? (child(parent, 'name')?.text ?? '') : binding.text;
  const from = child(statement, 'module_name')?.text;
  return from ? { module: from, name: named, statement } : { module: named, statement };
}

function requiredBy(binding: Syntax): Imported | undefined {
  const statement = inside(binding, 'variable_declarator');
  const value = child(statement, 'value');
  if (!statement || !value || calledName(value) !== 'require') return undefined;
  const module = stringValue(child(value, 'arguments')?.children[0]);
  const name = binding.parent === statement ? undefined : (child(binding.parent, 'key') ?? binding).text;
  return module === undefined ? undefined : { module, name, statement };
}

/** The strand's own module that `importer` means by `module`. */
export function ownModule(importer: Expr, module: string): Expr | undefined {
  const { program, file } = importer;
  const path = localFiles({ module, names: [] }, file.path, program.files).at(-1);
  // For `a.b`, the last file found is only `a` when there is no `b`.
  const last = module.split('.').at(-1);
  const stem = path && posix.basename(path.replace(/(\/__init__)?\.py$/, ''));
  return path === file.path || (isPython(importer) && last && stem !== last)
    ? undefined
    : program.module(path);
}

/** The name of the module `name` inside the Python package `module`. */
export const submodule = (module: string, name: string): string =>
  module.endsWith('.') ? module + name : `${module}.${name}`;
