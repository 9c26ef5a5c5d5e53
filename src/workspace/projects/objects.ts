// Finds what a source file has that could be served, from its top-level statements. Nothing is run.

export interface FoundObject {
  name: string;
  /** Such as "LangGraph graph". */
  about: string;
  /** A `part` is an agent that another in its file uses, as for a hand-off. */
  role: 'agent' | 'part' | 'function';
}

/** For each framework: how its package is imported, and the call that makes its agent. */
type Maker = [about: string, imported: RegExp, call: RegExp];

const pythonMakers: Maker[] = [
  ['OpenAI Agents SDK agent', /^(?:from|import) agents\b/m, /^(?:agents\.)?Agent[[(]/],
  ['Pydantic AI agent', /^(?:from|import) pydantic_ai\b/m, /^(?:pydantic_ai\.)?Agent[[(]/],
  ['ADK agent', /^from google\.adk\b/m, /^(?:Llm|Sequential|Parallel|Loop)?Agent\(/],
  [
    'LangGraph graph',
    /^(?:from|import) (?:langgraph|langchain|deepagents)/m,
    /^create_(?:react_|deep_)?agent\(|(?<!\b(?:re|regex))\.compile\(/,
  ],
];

const nodeMakers: Maker[] = [
  ['Mastra agent', /["']@mastra\/core/, /^new Agent\b/],
  ['OpenAI Agents SDK agent', /["']@openai\/agents/, /^(?:new Agent\b|Agent\.create\()/],
  ['AI SDK agent', /["']ai["']/, /^new (?:ToolLoop|Experimental_)?Agent\b/],
  ['LangGraph graph', /["']@?langchain\b/, /^create(?:React|Deep)?Agent\(|\.compile\(/],
];

const PYTHON_TEXT = /#.*|("""|''')(?:\\[\s\S]|[^\\])*?\1|(["'])(?:\\[\s\S]|[^\\\n])*?\2/g;
const NODE_TEXT = /\/\/.*|\/\*[\s\S]*?\*\/|`(?:\\[\s\S]|[^\\`])*`|(["'])(?:\\.|[^\\\n])*?\1/g;

const PYTHON_VALUE = /^(?<name>\w+) *(?::[^=\n]+)?= *(?<value>.*)/s;
const NODE_VALUE =
  /^(?:(?:export +)?(?:const|let|var) +(?<name>[\w$]+) *(?::[^=\n]+)?=|export +default\b)\s*(?<value>.*)/s;
const PYTHON_FUNCTION = /^(?:async +)?def +(?<name>[^\W_]\w*)\(\s*(?<first>\w+)/;
const NODE_FUNCTION =
  /^export +(?:(?<isDefault>default +)?(?:async +)?function[ *]*(?<name>[\w$]*) *|const +(?<constant>[\w$]+) *= *(?:async *)?)\(\s*(?<first>[\w$]+|\{)/;
/** A function whose first parameter has one of these names is a graph's node or a callback. */
const NOT_A_QUESTION = /^(?:state|ctx|context|callback_context|tool_context|self|req|argv|args)$/;

/** False only if the file cannot define `name` in any way. Otherwise only importing the file tells. */
export function mayDefine(source: string, name: string): boolean {
  const takesAll = /\b(?:import|export) +\*(?! +as)|\bmodule\.exports\b|^def __getattr__/m.test(source);
  return takesAll || source.split(/[^\p{L}\p{N}_$]+/u).includes(name);
}

export function findObjects(path: string, source: string): FoundObject[] {
  const isPython = path.endsWith('.py');
  const makers = (isPython ? pythonMakers : nodeMakers).filter(([, imported]) => imported.test(source));
  // Without its comments and strings, each line of a file that has no indent begins a statement or closes a bracket.
  const code = source.replace(isPython ? PYTHON_TEXT : NODE_TEXT, '');
  const statements = code.split(/\n(?=[^\s)\]}])/);

  const agents = statements.flatMap((statement) => {
    const { name = 'default', value = '' } =
      (isPython ? PYTHON_VALUE : NODE_VALUE).exec(statement)?.groups ?? {};
    const [about] = makers.find(([, , call]) => call.test(value)) ?? [];
    return about ? [{ name, about, uses: new Set(value.match(/[\w$]+/g)) }] : [];
  });
  const functions = statements.flatMap((statement, index): FoundObject[] => {
    const {
      name = '',
      constant = name,
      first,
      isDefault,
    } = (isPython ? PYTHON_FUNCTION : NODE_FUNCTION).exec(statement)?.groups ?? {};
    const isTool = statements[index - 1]?.startsWith('@');
    if (!first || isTool || NOT_A_QUESTION.test(first)) return [];
    return [{ name: isDefault ? 'default' : constant, about: 'function', role: 'function' }];
  });
  const isPart = (name: string) => agents.some((other) => other.name !== name && other.uses.has(name));
  return [
    ...agents.map(({ name, about }): FoundObject => ({ name, about, role: isPart(name) ? 'part' : 'agent' })),
    ...functions,
  ];
}
