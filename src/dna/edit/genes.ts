import { languageOf } from '../genome.ts';
import { indented } from '../parse/indentation.ts';
import { callee, child, contains, isCall, lastName, topStatement } from '../parse/syntax.ts';
import { type Analysis, geneText, type ParsedGene, triggerNames } from '../read/analyse.ts';
import { apiImportEdits } from './names.ts';
import { insert, quote, removal, replace, type TextEdit } from './text.ts';

export function sourceEdits(gene: ParsedGene, source: string): TextEdit[] {
  const { path, text } = gene.file;
  const { statement, definition } = gene.registration;
  const wanted = source.replace(/\r\n?/g, '\n').trim();
  if (wanted === geneText(gene)) return [];
  const edit = replace(path, statement, indented(wanted, gene.file, statement.start));
  // The form writes `Action.MOVE`, and its import must stay once the options have become part of the text.
  const imports =
    languageOf(path) === 'python' && /\bAction\./.test(wanted) ? apiImportEdits(gene.file, ['Action']) : [];
  return [...(definition ? [removal(path, text, definition)] : []), edit, ...imports];
}

/** Removes a gene from its file. `others` are the genes that stay, which may share its function or its block. */
export function dropEdits({ file, registration }: ParsedGene, others: ParsedGene[]): TextEdit[] {
  const { path, text, module } = file;
  const { statement, definition, call, name } = registration;
  if (statement.type === 'decorated_definition' && call.parent) {
    const stillRegistered = others.some((other) => other.registration.statement === statement);
    const stillCalled = module.referencesTo.get(name)?.some((use) => !contains(statement, use));
    const { start, end } = call.parent;
    const next = end + (/^.*\n\s*/.exec(text.slice(end))?.[0].length ?? 0);
    if (stillRegistered || stillCalled) return [replace(path, { start, end: next }, '')];
  }
  const python = languageOf(path) === 'python';
  const holder = statement.parent;
  const leaves = holder?.children.some(
    (sibling) =>
      sibling !== statement &&
      !module.registrations.some(
        (each) => each.statement === sibling && !others.some((other) => other.registration === each),
      ),
  );
  const removable = python
    ? !holder?.parent || leaves
    : holder?.type === 'program' || holder?.type === 'statement_block';
  const nothing = python ? 'pass' : statement === call ? 'undefined' : '{}';
  return [
    removable ? removal(path, text, statement) : replace(path, statement, nothing),
    ...(definition ? [removal(path, text, definition)] : []),
  ];
}

/** The id that a receiver added on `route` has. */
const addedName = (route: string): string =>
  `on_${
    route
      .match(/[A-Za-z\d]+/g)
      ?.join('_')
      .toLowerCase() ?? 'message'
  }`;

/** Adds receivers before the agent runs. Each takes its edge when a message's `op` names it. */
export function receiverEdits({ code, shape }: Analysis, routes: string[]): TextEdit[] {
  const file = code.findLast(({ module }) => module.client) ?? code.at(-1);
  if (!file || routes.length === 0) return [];
  const { path, text, module } = file;
  const client = module.client?.variable ?? 'agent';
  const python = languageOf(path) === 'python';
  const known = triggerNames(shape.triggers);
  const trigger = known.includes('ok') ? 'ok' : (known[0] ?? 'ok');

  const receivers = routes.map((route) => {
    const op = quote(
      path,
      (/[[(]\s*(\w+)\s*[\])]\W{3}/.exec(route)?.[1] ?? route.match(/\w+/g)?.at(-1)) || 'go',
    );
    const name = addedName(route);
    if (python) {
      const event = shape.flow ? `Move(${module.triggers?.variable ?? 'Trigger'}.${trigger})` : 'None';
      return `@${client}.receive(route=${quote(path, route)})
async def ${name}(msg):
    content = msg.get("content") if isinstance(msg, dict) else None
    if not isinstance(content, dict) or content.get("op") != ${op}:
        return None
    return ${event}\n\n\n`;
    }
    return `${client}.receive(${quote(path, route)}, function ${name}({ content }) {
  if ((content as { op?: unknown } | undefined)?.op !== ${op}) return;
  return${shape.flow ? ` move('${trigger}')` : ''};
});\n\n`;
  });

  const run = module.nodes.findLast(
    (node) =>
      isCall(node) && lastName(callee(node)) === 'run' && child(callee(node), 'object')?.text === client,
  );
  const last = module.registrations.at(-1)?.statement;
  const anchor =
    last && !last.parent?.parent
      ? module.root.children.find(({ start }) => start >= last.end)
      : run && topStatement(run);
  const gap = /\n+(?=([ \t]*(#|\/\/).*\n)*$)/.exec(text.slice(last?.end ?? 0, anchor?.start));
  const at =
    anchor && (gap && last && !last.parent?.parent ? last.end + gap.index + gap[0].length : anchor.start);
  return [
    at === undefined
      ? insert(path, text.length, `\n${receivers.join('').trimEnd()}\n`)
      : insert(path, at, receivers.join('')),
    ...(shape.flow ? apiImportEdits(file, [python ? 'Move' : 'move']) : []),
  ];
}
