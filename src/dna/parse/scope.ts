import { ancestor, child, type Syntax } from './syntax.ts';
import type { Constants } from './values.ts';

/** How one language introduces and uses names. */
export interface ScopeRules {
  /** Node types that open a scope. */
  scopes: string[];
  role(node: Syntax): 'binding' | 'reference' | 'global' | undefined;
  /** The node type of `name = value`, and the fields of its two sides. */
  assignment: { type: string; name: string; value: string };
}

export interface Names {
  /** Where each of the module's own names is bound. */
  bindings: Map<string, Syntax[]>;
  /** Every use of a name that no enclosing function binds. */
  references: Syntax[];
  /** The same uses, by name. */
  referencesTo: Map<string, Syntax[]>;
  constants: Constants;
}

/**
 * Finds where each name is bound and used. In doubt a name counts as bound: a block shares its function's scope,
 * and a class's names reach its methods.
 */
export function resolveNames(nodes: Syntax[], rules: ScopeRules): Names {
  const locals = new Map<Syntax, Set<string>>();
  const globals = new Map<Syntax, Set<string>>();
  const bindings = new Map<string, Syntax[]>();
  const scopeOf = (node: Syntax) => ancestor(node, (above) => rules.scopes.includes(above.type));
  const note = (table: typeof locals, scope: Syntax, name: string) =>
    table.set(scope, (table.get(scope) ?? new Set()).add(name));

  const uses: Syntax[] = [];
  for (const node of nodes) {
    const role = rules.role(node);
    if (role === 'reference') uses.push(node);
    if (role !== 'binding' && role !== 'global') continue;
    const owner = scopeOf(node);
    // A definition's own name belongs to the scope around it.
    const declared = owner === node.parent && node.field === 'name' && !owner?.type.endsWith('expression');
    const scope = owner && declared ? scopeOf(owner) : owner;
    if (role === 'global') {
      if (scope) note(globals, scope, node.text);
    } else if (scope && !globals.get(scope)?.has(node.text)) note(locals, scope, node.text);
    else if (bindings.has(node.text)) bindings.get(node.text)?.push(node);
    else bindings.set(node.text, [node]);
  }

  const references = uses.filter(
    (use) => !ancestor(use, (scope) => locals.get(scope)?.has(use.text) === true),
  );
  const constants: Constants = (name) => {
    const [only, ...others] = bindings.get(name) ?? [];
    const { type, name: left, value } = rules.assignment;
    const assigned = others.length === 0 && only?.field === left && only.parent?.type === type;
    return assigned ? child(only.parent, value) : undefined;
  };
  return { bindings, references, referencesTo: Map.groupBy(references, ({ text }) => text), constants };
}
