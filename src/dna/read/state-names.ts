import type { OccurrenceRole } from '../../model/dna/views.ts';
import { comparedPairs } from '../parse/conditions.ts';
import {
  ancestry,
  callArguments,
  callee,
  child,
  isCall,
  lastName,
  type Syntax,
  spansWithin,
} from '../parse/syntax.ts';
import { keyOf, resolve, stringValue } from '../parse/values.ts';
import { type AnalysedFile, type Analysis, geneSpans } from './analyse.ts';
import { routeIn } from './routes.ts';

/** One place in the code that spells a state's name. `start` and `end` enclose the name alone. */
export interface StateName {
  file: AnalysedFile;
  node: Syntax;
  start: number;
  end: number;
  state: string;
  role: OccurrenceRole;
}

const NAME = /(?<![\p{L}\p{N}_/])[\p{L}_][\p{L}\p{N}_]*/gu;
const STRING_PIECES = ['string_content', 'string_fragment'];
const FUNCTIONS = [
  'function_definition',
  'function_declaration',
  'function_expression',
  'arrow_function',
  'method_definition',
];
/** These pass a value on as it is, or as one of several. */
const CARRIERS =
  /^(parenthesized|conditional|ternary|as|satisfies|await)_expression$|^(boolean_operator|list|tuple|set|array|await)$/;

const STATE_WORD = /state|phase|stage|node/i;
const MESSAGE_WORD = /^(op|cmd|command|kind|type|intent|content|text|payload|msg|message)$/;
const OUTPUT_CALL = /^(put|put_nowait|print|log|debug|info|warn|warning|error|write|send|dumps|stringify)$/;

/**
 * Every place where the code spells one of `states`, in the order of the source. The role of each is told from
 * the code around it, which can be wrong, so the editor shows them all before it renames any.
 */
export function findStateNames(analysis: Analysis, states: Set<string>): StateName[] {
  const holders = stateHolders(analysis);
  return analysis.code.flatMap((file) => {
    const roleOf = roleFinder(file, analysis, states, holders);
    const inRoutes = routePieces(file, analysis);
    return file.module.nodes.flatMap((node): StateName[] => {
      const isPiece = STRING_PIECES.includes(node.type);
      if (!isPiece && node.type !== 'property_identifier') return [];
      const found = [...node.text.matchAll(NAME)].filter(([name]) => states.has(name));
      if (found.length === 0) return [];
      const literal = (isPiece && node.parent) || node;
      const text = isPiece ? stringValue(literal) : node.text;
      // A route that is kept in a table or a variable spells states too.
      const isRoute =
        text !== undefined && (routeIn(text, analysis.shape)?.isArrow || /^\/(oneof|not)\(/.test(text));
      const role = inRoutes.has(node)
        ? 'route'
        : isRoute
          ? 'state'
          : states.has(text ?? '')
            ? roleOf(literal)
            : undefined;
      if (!role) return [];
      return found.map(({ 0: state, index }) => ({
        file,
        node,
        start: node.start + index,
        end: node.start + index + state.length,
        state,
        role,
      }));
    });
  });
}

/** The pieces of text that the file's routes are made of, those in constants included. */
function routePieces({ module }: AnalysedFile, { shape }: Analysis): Set<Syntax> {
  const parts = new Set(
    shape.flow ? module.registrations.flatMap(({ options }) => options.get('route') ?? []) : [],
  );
  for (const part of parts) {
    const value = part.type === 'identifier' ? module.constants(part.text) : undefined;
    if (value && stringValue(value, module.constants) !== undefined) parts.add(value);
    if (!isCall(part) && !part.type.startsWith('subscript'))
      for (const each of part.children) parts.add(each);
  }
  return parts;
}

/** The name by which a value is reached: `a` for `a`, `x.a`, `x["a"]` and `x.get("a")`, but also for `a[key]`. */
function holderName(node: Syntax | undefined): string | undefined {
  if (!node) return undefined;
  if (node.type === 'parenthesized_expression') return holderName(node.children[0]);
  if (node.type.startsWith('subscript'))
    return stringValue(node.children.at(-1)) ?? holderName(node.children[0]);
  if (!isCall(node))
    return lastName(node) ?? (node.type.endsWith('property_identifier') ? node.text : undefined);
  if (lastName(callee(node)) !== 'get') return lastName(callee(node));
  return stringValue(callArguments(node)[0]) ?? holderName(child(callee(node), 'object'));
}

/** The variable that an expression such as `a.b["c"].get("d")` starts from. */
function rootOf(node: Syntax | undefined): Syntax | undefined {
  return node && node.type !== 'identifier' ? rootOf(node.children[0]) : node;
}

/** The names that the state handlers use, themselves or in the functions that they call. */
function stateHolders({ code, genes }: Analysis): Set<string> {
  const functions = Map.groupBy(
    code.flatMap(({ module }) => module.nodes.filter(({ type }) => FUNCTIONS.includes(type))),
    (node) => (child(node, 'name') ?? child(node.parent, 'name'))?.text,
  );
  const parts = new Set(
    genes
      .filter(({ shape }) => shape.kind === 'upload' || shape.kind === 'download')
      .flatMap(({ registration }) => registration.handler ?? []),
  );
  const names = new Set<string>();
  for (const part of parts) {
    const name = holderName(part);
    if (name) names.add(name);
    for (const each of [...part.children, ...((name && isCall(part) && functions.get(name)) || [])])
      parts.add(each);
  }
  return names;
}

/** Tells the role of a string, a key or a property that is exactly a state's name. Undefined means unrelated. */
function roleFinder(
  file: AnalysedFile,
  { genes }: Analysis,
  states: Set<string>,
  holders: Set<string>,
): (literal: Syntax) => OccurrenceRole | undefined {
  const { module } = file;
  const own = genes.filter((gene) => gene.file === file);
  const kinds = new Map(
    own.flatMap((gene) => geneSpans(gene).map((span) => [span, gene.shape.kind] as const)),
  );
  const handlers = new Set(
    own
      .filter(({ shape }) => shape.kind !== 'download' && shape.kind !== 'sender')
      .flatMap(
        ({ registration: { handler } }) =>
          (handler && spansWithin(module.nodes, handler).find(({ type }) => FUNCTIONS.includes(type))) ?? [],
      ),
  );
  const subjects = new Map(
    module.nodes.flatMap(comparedPairs).map(([subject, literal]) => [literal, subject]),
  );
  const triggers = new Set([
    ...module.outcomes.flatMap(({ node }) => node.parent?.children[1]?.children[0] ?? []),
    ...module.registrations.flatMap(({ options }) => options.get('onTriggers') ?? []),
    ...(module.triggers ? [resolve(module.triggers.node, module.constants)] : []),
  ]);
  const eventData = new Set(
    module.outcomes.flatMap(({ node }) =>
      node.parent && isCall(node.parent) ? callArguments(node.parent).slice(1) : [],
    ),
  );

  const isTable = (node: Syntax | undefined) =>
    (node?.type === 'dictionary' || node?.type === 'object') &&
    node.children.length > 0 &&
    node.children.every((member) => states.has(keyOf(member) ?? ''));
  const keyRole = (container: Syntax | undefined) =>
    isTable(resolve(container, module.constants)) ? 'state' : 'field';

  /** Whether a value comes from the message that a handler was given, directly or through its own variables. */
  function isIncoming(value: Syntax | undefined, hops = 0): boolean {
    const root = rootOf(value);
    const handler = root && ancestry(root).find((node) => handlers.has(node));
    if (!root || !handler || hops > 8) return false;
    const spells = (part: Syntax | undefined) =>
      part !== undefined && spansWithin(module.nodes, part).some(({ text }) => text === root.text);
    if (spells(child(handler, 'parameters')?.children[0] ?? child(handler, 'parameter'))) return true;
    return spansWithin(module.nodes, handler).some((node) => {
      const target =
        node.type === 'assignment'
          ? child(node, 'left')
          : node.type === 'variable_declarator'
            ? child(node, 'name')
            : undefined;
      // A variable of the module that is set from a message still holds a state.
      const isLocal = !module.bindings.has(root.text) && node.end <= root.start;
      return isLocal && spells(target) && isIncoming(child(node, 'right') ?? child(node, 'value'), hops + 1);
    });
  }

  /** The role of a value that is compared with `holder`, or stored in it. */
  function heldRole(holder: Syntax | undefined, name = holderName(holder) ?? ''): OccurrenceRole {
    if (isIncoming(holder)) return 'incoming';
    if (MESSAGE_WORD.test(name)) return 'other';
    const isVariable = holder?.type === 'identifier';
    return isVariable || holders.has(name) || STATE_WORD.test(name) ? 'state' : 'other';
  }

  function valueRole(literal: Syntax): OccurrenceRole {
    const outwards = ancestry(literal);
    const kind = outwards.map((node) => kinds.get(node)).find(Boolean);
    const value = outwards.find(({ parent }) => !parent || !CARRIERS.test(parent.type)) ?? literal;
    const whole =
      outwards.find(
        ({ parent }) =>
          !parent ||
          !(CARRIERS.test(parent.type) || /^(pair|dictionary|object|keyword_argument)$/.test(parent.type)),
      ) ?? value;
    const call = whole.parent?.field === 'arguments' ? whole.parent.parent : undefined;
    const isReturned = whole.parent?.type === 'return_statement' || whole.field === 'body';
    if (
      outwards.some((node) => eventData.has(node)) ||
      (call && OUTPUT_CALL.test(lastName(callee(call)) ?? ''))
    )
      return 'outgoing';
    if (
      isReturned &&
      (kind === 'sender' || kind === 'hook' || kind === 'answer') &&
      !ancestry(whole).some((node) =>
        /^(run_?while|when_?data)$/i.test(keyOf(node) ?? child(node, 'name')?.text ?? ''),
      )
    )
      return 'outgoing';
    if (kind === 'upload' || kind === 'download') return 'state';

    const { parent } = value;
    if (parent?.type === 'pair') {
      if (isTable(parent.parent)) return 'state';
      // A key that is the name itself, as in `{ OPEN: 'open' }`, makes a constant for the state.
      const key = keyOf(parent) ?? '';
      return key.toLowerCase() === stringValue(literal)?.toLowerCase() ? 'state' : heldRole(undefined, key);
    }
    if (parent?.type === 'keyword_argument') return heldRole(undefined, child(parent, 'name')?.text);
    if (parent?.type.startsWith('assignment')) return heldRole(child(parent, 'left'));
    if (call && lastName(callee(call)) === 'get') return heldRole(call);
    return 'state';
  }

  return (literal) => {
    const { parent, field } = literal;
    if (ancestry(literal).some((node) => triggers.has(node))) return 'trigger';
    if (field === 'key' && parent?.type === 'pair') return keyRole(parent.parent);
    if (literal.type === 'property_identifier')
      return field === 'property' && keyRole(child(parent, 'object')) === 'state' ? 'state' : undefined;
    if (field === 'subscript' || field === 'index') return keyRole(parent?.children[0]);
    const call = parent?.children[0] === literal && parent.field === 'arguments' ? parent.parent : undefined;
    if (call && lastName(callee(call)) === 'get') return keyRole(child(callee(call), 'object'));
    const subject = subjects.get(literal);
    if (subject?.type === 'pair') return 'incoming';
    return subject ? heldRole(subject) : valueRole(literal);
  };
}
