/** What gives one framework's spans. The code that starts each is in `resources/instrument`, under its `module`. */
export interface Instrumentor {
  label: string;
  /** The package whose presence shows that a program may use the framework. */
  package: string;
  /** What the program imports. */
  module: string;
  installs: string[];
  /** The first major version of `package` that it works with. */
  since?: number;
  /** Set when it must change the very classes that the program uses, and so imports the program's `package`. */
  sharesPackage?: true;
  /** A provider's own package, which frameworks call too. It is instrumented only where there is no framework. */
  isClient?: true;
}

const openInference = (label: string, name: string, module: string, suffix = name): Instrumentor => ({
  label,
  package: name,
  module,
  // With no floor, a resolver may settle on a release that needs the `pkg_resources` of old setuptools.
  installs: [`openinference-instrumentation-${suffix}`, 'opentelemetry-instrumentation>=0.49b0'],
});

export const pythonInstrumentors: Instrumentor[] = [
  openInference('OpenAI Agents SDK', 'openai-agents', 'agents'),
  openInference('LangGraph and LangChain', 'langchain-core', 'langchain_core', 'langchain'),
  {
    label: 'Pydantic AI',
    package: 'pydantic-ai-slim',
    module: 'pydantic_ai',
    installs: ['opentelemetry-sdk'],
  },
  openInference('CrewAI', 'crewai', 'crewai'),
  openInference('Google ADK', 'google-adk', 'google.adk'),
  { ...openInference('anthropic', 'anthropic', 'anthropic'), isClient: true },
  { ...openInference('openai', 'openai', 'openai'), isClient: true },
];

const serializer = '@opentelemetry/otlp-transformer@0';
const tracing = ['@opentelemetry/api@1', '@opentelemetry/sdk-trace-base@2', serializer];

export const nodeInstrumentors: Instrumentor[] = [
  {
    label: 'Mastra',
    package: '@mastra/core',
    module: '@mastra/core',
    installs: ['@mastra/observability@1', '@mastra/otel-exporter@1', 'zod@4', serializer],
    sharesPackage: true,
  },
  {
    label: 'OpenAI Agents SDK',
    package: '@openai/agents',
    module: '@openai/agents',
    installs: ['@arizeai/openinference-instrumentation-openai-agents@0.2', ...tracing],
  },
  {
    label: 'LangGraph and LangChain',
    package: '@langchain/core',
    module: '@langchain/core',
    installs: ['@arizeai/openinference-instrumentation-langchain@4', ...tracing],
    sharesPackage: true,
  },
  {
    label: 'Vercel AI SDK',
    package: 'ai',
    module: 'ai',
    installs: ['@ai-sdk/otel@1', 'zod@4', ...tracing],
    since: 7,
  },
];

/** The rows for a program that has these packages. */
export function instrumentorsFor(table: Instrumentor[], has: (name: string) => boolean): Instrumentor[] {
  const present = table.filter((row) => has(row.package));
  const frameworks = present.filter(({ isClient }) => !isClient);
  return frameworks.length > 0 ? frameworks : present;
}
