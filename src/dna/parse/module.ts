import type { Action, ArrowStyle, GeneKind, GeneShape, TriggerTree } from '../../model/agents/shape.ts';
import type { Names } from './scope.ts';
import type { Syntax, SyntaxTree } from './syntax.ts';

/** A sender's options after its route, in the order of the parameters of Python's `send`. */
export const SENDER_OPTIONS = [
  'multi',
  'onTriggers',
  'onActions',
  'useData',
  'dataMode',
  'every',
  'runWhile',
  'whenData',
] as const;

export const OPTION_NAMES = [
  'route',
  'direction',
  'priority',
  ...SENDER_OPTIONS,
  'schema',
  'concurrency',
] as const;
export type OptionName = (typeof OPTION_NAMES)[number];

/** One place in the source that registers a gene. */
export interface Registration {
  kind: GeneKind;
  name: string;
  /** `agent.receive(…)`. */
  call: Syntax;
  options: Map<OptionName, Syntax>;
  /** The whole statement: in Python the decorated function. */
  statement: Syntax;
  /** The handler's own statement, when it is defined apart and nothing else uses it. */
  definition?: Syntax;
  /** The function itself, wherever it is. */
  handler?: Syntax;
}

export interface Import {
  /** As written: `os.path`, `.helpers`, `./helpers.ts`. */
  module: string;
  /** What is taken from it; `*` for everything. */
  names: string[];
  statement: Syntax;
}

/** A place that makes, or may make, an event. The trigger is absent where it is computed. */
export interface EventSite {
  action: Action;
  trigger?: string;
  node: Syntax;
}

/** What parsing one source file tells. */
export interface Module extends SyntaxTree, Names {
  imports: Import[];
  registrations: Registration[];
  /** Set where the module makes its agent. */
  client?: { variable: string; name?: string; replays: boolean };
  flow: boolean;
  styles: ArrowStyle[];
  /** Where the trigger tree comes from. `node` is the expression that gives it. */
  triggers?: {
    tree?: TriggerTree;
    text?: string;
    file?: string;
    optional?: boolean;
    variable?: string;
    node: Syntax;
  };
  triggerUses: { name: string; node: Syntax }[];
  outcomes: EventSite[];
  readsStdin: boolean;
  /** Command-line arguments without which it exits. */
  requiredArguments: { name: string; node: Syntax }[];
}

export type ShapeOf<Kind extends GeneKind> = Extract<GeneShape, { kind: Kind }>;

export const snakeCase = (name: string): string =>
  name.replace(/[A-Z]/g, (upper) => `_${upper.toLowerCase()}`);
