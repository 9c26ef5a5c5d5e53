import { agentEnv } from '../../model/agents/reports.ts';
import type { ProcessEnv } from '../../model/llm/providers.ts';
import type { SourceSearch } from './source-search.ts';

const ENDPOINT = 'OTEL_EXPORTER_OTLP_ENDPOINT';
const TRACES_ENDPOINT = 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT';
const ANY_ENDPOINT = 'OTEL_EXPORTER_OTLP_(?:TRACES_)?ENDPOINT';

/**
 * The variables that lead an agent's spans to `address`. That has its token in the path, since a header would also
 * go to a collector that is named in the code. `outsideToken` gives the token of the workspace's own address.
 */
export function collectorVariables(
  address: string,
  env: ProcessEnv,
  source: SourceSearch,
  outsideToken?: () => string | undefined,
): Record<string, string> {
  const own = { [agentEnv.spans]: `${address}/v1/traces` };
  const pointed = {
    ...own,
    [ENDPOINT]: address,
    OTEL_EXPORTER_OTLP_PROTOCOL: env.OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf',
  };
  if (!namesCollector(env, source)) return pointed;
  // A program that was set up to send from outside must send to the deployment that sees its calls.
  const token = outsideToken?.();
  const sendsHere =
    token && Object.entries(env).some(([name, value]) => name.startsWith('OTEL_') && value?.includes(token));
  return sendsHere ? { ...pointed, [TRACES_ENDPOINT]: `${address}/v1/traces` } : own;
}

function namesCollector(env: ProcessEnv, source: SourceSearch): boolean {
  const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL;
  return Boolean(
    env[ENDPOINT] ||
      env[TRACES_ENDPOINT] ||
      protocol === 'grpc' ||
      source.inEnvFile(ANY_ENDPOINT) ||
      source.defaultFor(ANY_ENDPOINT, '(?!)') ||
      // With no address, such an exporter sends to a collector on this machine's port 4317.
      source.find(/otlp[.-](?:proto\.)?grpc/),
  );
}
