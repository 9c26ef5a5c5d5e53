// Cuts out of a strand the statements that some of its code needs, module by module.

import {
  ancestry,
  child,
  contains,
  isCall,
  type Syntax,
  spansWithin,
  topStatement,
} from '../../parse/syntax.ts';
import { refusal } from '../edit/genes.ts';
import { bindingOf, type Imported, importOf, namesIn, ownModule, submodule } from '../trace/bindings.ts';
import { exported } from '../trace/follow.ts';
import { at, calledNode, type Expr, isPython } from '../trace/program.ts';

/** One name that a module imports. `own` is the strand's module that it is taken from, if it is not a package's. */
export interface SlicedImport extends Imported {
  binding: Syntax;
  own?: Expr;
}

export interface SlicedModule {
  module: Expr;
  statements: Set<Syntax>;
  imports: Map<Syntax, SlicedImport>;
  /** The names that other modules take from it. */
  exports: Set<string>;
}

/** Such a function may prepare a variable with no change that parsing sees, as through a database's cursor. */
const PREPARES = /^_?(init|set_?up|load|seed|configure|create|populate)/i;
/** These methods use an object, or end it, and do not prepare it. */
const USES = /\.(close|run\w*|a?invoke|a?stream|listen|start|serve)\(/;
/** A function that does one of these runs the program, so it is no set-up, even if it fills in variables. */
const RUNS_PROGRAM = /\.(run\w*|a?invoke|a?stream|listen|serve|create)\(|\binput\(|\b(generate|stream)Text\(/;

export class Slice {
  readonly modules = new Map<string, SlicedModule>();
  /** Code that is left out of the statements that hold it, and so needs nothing. */
  readonly #omitted: Syntax[];

  constructor(omitted: Syntax[]) {
    this.#omitted = omitted;
  }

  moduleOf(expr: Expr): SlicedModule {
    const { path, module } = expr.file;
    const fresh = {
      module: at(expr, module.root),
      statements: new Set<Syntax>(),
      imports: new Map(),
      exports: new Set<string>(),
    };
    if (!this.modules.has(path)) this.modules.set(path, fresh);
    return this.modules.get(path) ?? fresh;
  }

  /** Takes a name of a module, for use outside it. */
  takeExport(module: Expr, name: string): void {
    this.moduleOf(module).exports.add(name);
    this.#takeName(module, name);
  }

  /** Takes all that `code` uses. Throws if that is a value which exists only while a function runs. */
  takeNeedsOf(code: Expr): void {
    this.moduleOf(code);
    const isKept = (node: Syntax) => !ancestry(node).some((above) => this.#omitted.includes(above));
    const inCode = spansWithin(code.file.module.nodes, code.node).filter(isKept);
    const self = code.node.parent?.parent && inCode.find(({ text }) => text === 'self' || text === 'this');
    if (self) throw refusal('It belongs to an object, and cannot run without that.');
    const { references, bindings } = code.file.module;
    const global = new Set(spansWithin(references, code.node));
    for (const name of namesIn(code).filter(({ node }) => isKept(node))) {
      const binding = global.has(name.node) ? undefined : bindingOf(name);
      if (global.has(name.node)) this.#takeName(code, name.node.text, name.node);
      else if (binding && !contains(code.node, binding))
        throw refusal(`It uses ${name.node.text}, which exists only inside a function of its parent.`);
    }
    // TypeScript's types are not among the references, since no check needs them.
    for (const node of isPython(code) ? [] : inCode) {
      const isType =
        node.type === 'type_identifier' ||
        /^(type_query|nested_type_identifier)$/.test(node.parent?.type ?? '');
      if (isType) this.#takeName(code, node.text);
    }
    const inner = inCode.filter(
      (node) => node.type === 'identifier' && !bindings.get(node.text)?.includes(node),
    );
    for (const binding of inner.filter((node) => bindingOf(at(code, node)) === node))
      this.#takeImport(code, binding);
  }

  #takeName(within: Expr, name: string, use?: Syntax): void {
    const sliced = this.moduleOf(within);
    const { module } = sliced;
    const types = module.node.children.filter((statement) => {
      const declared = child(statement, 'declaration') ?? statement;
      return (
        /^(interface|type_alias)_declaration$/.test(declared.type) && child(declared, 'name')?.text === name
      );
    });
    const bindings = module.file.module.bindings.get(name) ?? [];
    for (const binding of bindings) {
      const isImport = this.#takeImport(module, binding, use);
      const statement = topStatement(binding);
      if (!isImport || !statement.type.includes('import'))
        this.#takeStatement(module, statement, bindings.length > 1);
    }
    for (const statement of types) this.#takeStatement(module, statement);
    if (bindings.length > 0) this.#takePreparations(module, name);
    else if (types.length === 0) this.#takePassedOn(sliced, name);
  }

  /** A name may reach a module by `import *`, or pass through it by `export … from`. */
  #takePassedOn(sliced: SlicedModule, name: string): void {
    const source = exported(sliced.module, name);
    const stars = sliced.module.file.module.imports.filter(({ names }) => names.includes('*'));
    if (source && source.file.path !== sliced.module.file.path) {
      const own = this.moduleOf(source).module;
      const binding = { ...source.node, text: name };
      if ([...sliced.imports.keys()].some(({ text }) => text === name)) return;
      sliced.imports.set(binding, { module: '', name: source.node.text, statement: binding, binding, own });
      this.takeExport(own, source.node.text);
    } else if (source) this.#takeName(source, source.node.text);
    else
      for (const { module, statement } of stars)
        if (!ownModule(sliced.module, module)) sliced.statements.add(statement);
  }

  #takeStatement(module: Expr, statement: Syntax, isOneOfSeveral = false): void {
    const { statements } = this.moduleOf(module);
    if (statements.has(statement)) return;
    if (/^if\s+__name__/.test(statement.text)) {
      if (isOneOfSeveral) return;
      throw refusal('It needs a value that its parent sets only while it runs as a program.');
    }
    statements.add(statement);
    this.takeNeedsOf(at(module, statement));
  }

  /** Takes the statements that set up a name after it is made, as `CACHE["a"] = 1`, `stripe.api_key = …` and `init_db()` do. */
  #takePreparations(module: Expr, name: string): void {
    const { referencesTo, bindings } = module.file.module;
    const assigned = (bindings.get(name) ?? []).filter(({ parent }) =>
      /^(assignment|variable_declarator)$/.test(parent?.type ?? ''),
    );
    const uses = referencesTo.get(name) ?? [];
    const isPreparedBy = (use: Syntax) =>
      /^(expression|for|for_in|with)_statement$/.test(topStatement(use).type) &&
      // A call of a module or a function may be the program itself, so only a variable's calls count.
      (assigned.length > 0 ? changes(use) : setsField(use)) &&
      !USES.test(topStatement(use).text);
    const callsAround = (use: Syntax) => {
      const definition = topStatement(use);
      const defined = /function_(definition|declaration)$/.test(definition.type)
        ? child(definition, 'name')?.text
        : undefined;
      const fills =
        (assigned.includes(use) || changes(use)) && defined !== 'main' && !RUNS_PROGRAM.test(definition.text);
      const calls = defined && (fills || PREPARES.test(defined)) ? (referencesTo.get(defined) ?? []) : [];
      return calls.filter(({ parent }) => parent && isCall(parent) && parent.parent === topStatement(parent));
    };
    const calls = assigned.length > 0 ? [...uses, ...assigned].flatMap(callsAround) : [];
    for (const each of [...uses.filter(isPreparedBy), ...calls])
      this.#takeStatement(module, topStatement(each));
  }

  /** Returns whether `binding` is imported. `use` tells which part of a whole module is needed. */
  #takeImport(within: Expr, binding: Syntax, use?: Syntax): boolean {
    const imported = importOf(binding);
    if (!imported) return false;
    if (imported.statement.type === 'variable_declarator')
      throw refusal(
        'Its code is loaded with require(), and only modules that use import can be taken apart.',
      );
    const { module, name } = imported;
    const whole =
      name === undefined
        ? ownModule(within, module)
        : isPython(within)
          ? ownModule(within, submodule(module, name))
          : undefined;
    const own = whole ?? (name === undefined ? undefined : ownModule(within, module));
    if (
      own &&
      name === undefined &&
      /\./.test(binding.parent?.text ?? '') &&
      binding.parent?.type === 'dotted_name'
    )
      throw refusal(
        `It imports its own code as "import ${binding.parent.text}". Write "from … import …" there.`,
      );
    this.moduleOf(within).imports.set(binding, { ...imported, name: whole ? undefined : name, binding, own });
    const field = use?.field === 'object' ? use.parent?.children.at(-1)?.text : undefined;
    const names = !whole ? [name ?? ''] : field ? [field] : [...whole.file.module.bindings.keys()];
    if (own) for (const each of names) if (!this.moduleOf(own).exports.has(each)) this.takeExport(own, each);
    return true;
  }
}

/** Whether a use of a variable is the start of an assignment's target, or of a call that is a statement. */
function changes(use: Syntax): boolean {
  let node = use;
  while (node.parent && node.parent.start === use.start && node.parent.type !== 'expression_statement') {
    if (node.field === 'left' && /assignment/.test(node.parent.type)) return true;
    node = node.parent;
  }
  return node.parent?.type === 'expression_statement' && calledNode(node) !== undefined;
}

const setsField = ({ field, parent }: Syntax): boolean =>
  field === 'object' && parent?.field === 'left' && /assignment/.test(parent.parent?.type ?? '');
