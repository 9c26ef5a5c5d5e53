import type { ArrowStyle, TriggerTree } from '../../model/agents/shape.ts';
import { withFused } from '../../model/dna/changes.ts';
import type { Origin } from '../../model/dna/views.ts';
import { applyEdits, disjoint, replace } from '../edit/text.ts';
import type { BareStrand, HandlerEntry, PythonContext } from '../format.ts';
import { type Files, freshStrand, type Genome, sideBySide, toStrandName, uniqueNames } from '../genome.ts';
import { unindented } from '../parse/indentation.ts';
import { parseModule } from '../parse/index.ts';
import { child, inside } from '../parse/syntax.ts';
import { unboundNames } from '../parse/unbound.ts';
import { triggerNames } from '../read/analyse.ts';
import { inferImport, inferStyles, inferTriggers, needsFlow } from './inference.ts';
import { pythonLiteral } from './literals.ts';

export interface RebuildOptions {
  /** Files that lie beside the DNA, such as helpers and TRIGGERS. */
  beside?(): Files;
  /** The name by which the handlers know their client, in place of the recorded one. */
  varName?: string;
  /** False leaves out the import lines that the context recorded. */
  contextImports?: boolean;
  /** It is called with each recorded import line, and whether that was kept. */
  onImport?(line: string, kept: boolean): void;
}

const ENTRY = 'agent.py';

type Sender = Extract<HandlerEntry, { type: 'send' }>;

/** A strand as DNA without files gives it. What it does not say of its flow is inferred. */
interface Described extends BareStrand {
  context: PythonContext;
  /** The context's globals, as Python source. */
  globals: Map<string, string>;
  handlers: HandlerEntry[];
}

/** Writes a module for each strand, from its context and its handlers' sources. */
export function rebuildGenome(
  name: string,
  described: Described[],
  fused: string[][],
  options: RebuildOptions & { from: Omit<Origin, 'strand'> },
): Genome {
  const unique = uniqueNames();
  const strands = described.map((strand) => {
    const files = moduleFiles(strand, options);
    return freshStrand({ name: unique(toStrandName(strand.name)), entry: ENTRY, files }, options.from);
  });
  const namesIn = (fuse: string[]) =>
    strands.filter((_, index) => fuse.includes(described[index]?.name ?? '')).map((strand) => strand.name);
  const fuses = fused
    .map(namesIn)
    .reduce(withFused, [])
    .filter((fuse) => fuse.length > 1);
  return { name, strands, wiring: { ...sideBySide(), fuses }, leftOut: [] };
}

function moduleFiles(
  strand: Described,
  { beside, varName, contextImports = true, onImport }: RebuildOptions,
): Files {
  const { handlers, context, globals } = strand;
  const name = toStrandName(strand.name);
  const decorated = handlers.map(({ source }) => /^\s*@(\w+)\./.exec(source)?.[1]).find(Boolean);
  const client = varName ?? context.var_name ?? decorated ?? 'agent';
  const { definitions, guard } = guards(context);
  const genes = handlers.map(
    (handler) => `@${client}.${decorator(handler, guard)}\n${standalone(handler.source)}`,
  );
  const values = new Map([...globals, ...Object.entries(context.recipes)]);
  for (const own of [client, 'Trigger']) values.delete(own);
  const body = [...inLoadOrder(values, definitions), ...genes].join('\n\n\n');

  const used = parseModule('python', [...context.imports, body].join('\n'));
  const flow = strand.flow ?? (used.outcomes.length > 0 || handlers.some(needsFlow));
  const styles = strand.styles ?? inferStyles(handlers);
  const known = triggerNames(strand.triggers ?? null);
  const { names, aliases } = inferTriggers(used);
  const inferred = names.filter((trigger) => !known.includes(trigger));
  const triggers = { ...strand.triggers, ...Object.fromEntries(inferred.map((each) => [each, null])) };
  const hasTriggers = Object.keys(triggers).length > 0;

  const setup = [
    `${client} = SummonerClient(name=${pythonLiteral(name)})`,
    ...(flow ? [`${client}.flow().activate()`, ...styles.map((style) => addStyle(client, style))] : []),
    ...(hasTriggers
      ? [`Trigger = ${client}.flow().triggers()`, ...aliases.map((alias) => `${alias} = Trigger`)]
      : []),
  ];
  const code = `${setup.join('\n')}\n\n${body}\n\n\nif __name__ == "__main__":\n    ${client}.run()\n`;

  for (const line of context.imports) onImport?.(line, contextImports);
  const recorded = [...(contextImports ? context.imports : []), 'from summoner.client import SummonerClient'];
  const supplied = [
    ...unboundNames('python', parseModule('python', `${recorded.join('\n')}\n${code}`)).keys(),
  ]
    .flatMap((unbound) => inferImport(unbound, recorded) ?? [])
    .filter((line) => contextImports || line.startsWith('from summoner.'));
  const isFuture = (line: string) => Number(line.startsWith('from __future__'));
  const imports = [...new Set([...recorded, ...supplied.sort()])].sort((a, b) => isFuture(b) - isFuture(a));

  const files = new Map(beside?.()).set(
    ENTRY,
    `"""${name}, rebuilt from its DNA."""\n${imports.join('\n')}\n\n${code}`,
  );
  if (hasTriggers && !files.has('TRIGGERS')) files.set('TRIGGERS', printTriggers(triggers));
  return files;
}

/** Orders values before definitions, except that each comes after what it needs when the module loads. */
function inLoadOrder(values: Map<string, string>, definitions: Map<string, string>): string[] {
  const statements = new Map([...values].map(([name, value]) => [name, `${name} = ${value}`]));
  for (const [name, source] of definitions) statements.set(name, source);
  const blocks: string[] = [];
  let afterValue = false;
  function place(name: string): void {
    const statement = statements.get(name);
    if (statement === undefined) return;
    statements.delete(name);
    for (const use of parseModule('python', statement).references) place(use.text);
    const isValue = !definitions.has(name);
    blocks.push(isValue && afterValue ? `${blocks.pop()}\n${statement}` : statement);
    afterValue = isValue;
  }
  for (const name of [...statements.keys()]) place(name);
  return blocks;
}

type Guard = (sender: Sender, option: 'run_while' | 'when_data') => string | undefined;

/** `guard` gives the expression for a sender's guard, and adds to `definitions` what that needs. */
function guards(context: PythonContext): { definitions: Map<string, string>; guard: Guard } {
  const definitions = new Map(
    Object.entries(context.definitions).map(([name, text]) => [name, dedent(text)]),
  );
  const guard: Guard = (sender, option) => {
    const kind = sender[`${option}_kind`];
    if (kind === 'bool') return pythonLiteral(sender.run_while_value ?? false);
    if (kind !== 'callable') return undefined;
    const source = dedent(sender[`${option}_source`] ?? '');
    const recorded = sender[`${option}_name`]?.split(/[:.]/).at(-1);
    const defined = /^(?:async\s+)?def\s+(\w+)/m.exec(source)?.[1];
    if (defined && defined === (recorded ?? defined)) {
      if (!definitions.has(defined)) definitions.set(defined, source);
      return defined;
    }
    // For a lambda, Summoner records the whole line that it stands in, or nothing of use.
    const lambdas = [sender.source, source].flatMap((text) =>
      parseModule('python', dedent(text)).nodes.filter((node) => node.type === 'lambda'),
    );
    const passed = lambdas.find(({ parent }) => parent?.children[0]?.text === option);
    const alone = parseModule('python', source).nodes.find((node) => node.type === 'lambda');
    const written = parseModule('python', dedent(sender.source)).registrations[0]?.options.get(
      option === 'run_while' ? 'runWhile' : 'whenData',
    );
    if (source.startsWith('lambda') && alone) return alone.text;
    return (
      (passed ?? (recorded === '<lambda>' ? alone : undefined) ?? written)?.text ??
      identifier(recorded, option)
    );
  };
  return { definitions, guard };
}

/** A guard that cannot be rebuilt becomes an unbound name, which the checks then ask for. */
const identifier = (name: string | undefined, fallback: string) =>
  name && /^\w+$/.test(name) ? name : fallback;

/** The decorator is written from the entry's fields, since the recorded one may use names that the DNA lacks. */
function decorator(handler: HandlerEntry, guard: Guard): string {
  const call = (name: string, options: Record<string, string | false | undefined>) => {
    const given = Object.entries(options).filter(([, value]) => value);
    return `${name}(${given.map(([option, value]) => `${option}=${value}`).join(', ')})`;
  };
  const set = (owner: string, names: string[]) =>
    names.length > 0 && `{${names.map((name) => `${owner}.${name}`).join(', ')}}`;
  switch (handler.type) {
    case 'hook':
      return call('hook', {
        direction: `Direction.${handler.direction}`,
        priority: pythonPriority(handler.priority),
      });
    case 'receive':
      return call('receive', {
        route: pythonLiteral(handler.route),
        priority: pythonPriority(handler.priority),
      });
    case 'send':
      return call('send', {
        route: pythonLiteral(handler.route),
        multi: handler.multi && 'True',
        on_triggers: set('Trigger', (handler.on_triggers ?? []).toSorted()),
        on_actions: set('Action', (handler.on_actions ?? []).map((action) => action.toUpperCase()).sort()),
        use_data: handler.use_data && 'True',
        data_mode: handler.data_mode === 'snapshot' && '"snapshot"',
        every: handler.every?.toString(),
        run_while: guard(handler, 'run_while'),
        when_data: guard(handler, 'when_data'),
      });
    case 'answer':
      return call('answer', {
        schema: handler.schema ?? undefined,
        concurrency: handler.concurrency?.toString(),
      });
    default:
      return call(handler.type, {});
  }
}

export function pythonPriority(priority: number[]): string | undefined {
  return priority.length > 1 ? `(${priority.join(', ')})` : priority[0]?.toString();
}

function dedent(source: string): string {
  const text = source.replace(/\r\n?/g, '\n').replace(/^\n+/, '').trimEnd();
  return unindented({ path: ENTRY, text }, { start: Math.max(0, text.search(/\S/)), end: text.length });
}

/**
 * The handler as it runs at the top of a module. It loses the decorators that register it; any other wraps it,
 * and stays. What the function or the class around it held becomes global, for the checks to ask for.
 */
function standalone(source: string): string {
  const text = dedent(source);
  const { registrations, nodes } = parseModule('python', text);
  const registering = registrations.flatMap(({ call, statement }) =>
    statement.start === 0 ? (call.parent ?? []) : [],
  );
  const handler = nodes.find(({ type }) => type === 'function_definition');
  const enclosed = nodes.filter(
    (node) => node.type === 'nonlocal_statement' && inside(node, 'function_definition') === handler,
  );
  const [first, second] = child(handler, 'parameters')?.children ?? [];
  const self = first?.text === 'self' ? [{ start: first.start, end: second?.start ?? first.end }] : [];
  const edits = [
    ...registering.map(({ start, end }) => replace(ENTRY, { start, end: text.indexOf('\n', end) + 1 }, '')),
    ...enclosed.map((node) => replace(ENTRY, node, node.text.replace('nonlocal', 'global'))),
    ...self.map((span) => replace(ENTRY, span, '')),
  ];
  return applyEdits(text, disjoint(edits));
}

function addStyle(client: string, { stem, brackets, separator, tip }: ArrowStyle): string {
  const [open, close] = brackets.map(pythonLiteral);
  const [stemText, separatorText, tipText] = [stem, separator, tip].map(pythonLiteral);
  return `${client}.flow().add_arrow_style(stem=${stemText}, brackets=(${open}, ${close}), separator=${separatorText}, tip=${tipText})`;
}

function printTriggers(tree: TriggerTree, indent = ''): string {
  return Object.entries(tree)
    .map(([name, children]) => `${indent}${name}\n${printTriggers(children ?? {}, `${indent}    `)}`)
    .join('');
}
