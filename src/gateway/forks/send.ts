import { finished } from 'node:stream/promises';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { createMasker } from '../../base/mask.ts';
import { mergeFields } from '../../llm/fields.ts';
import { type DialectName, dialects, type Fields, type LlmRequest, type OnDelta } from '../../llm/index.ts';
import { carriedFields } from '../../llm/translate.ts';
import { agentOfInstance } from '../../model/agents/agent.ts';
import type { AdmittedCall, PlannedCall } from '../../model/budget/calls.ts';
import { baseUrlOf, type Provider, presets } from '../../model/llm/providers.ts';
import { chargedUsage, planOf } from '../metering.ts';
import { readCall } from '../recording/call-log.ts';
import { type CallOutcome, connectionFailure, type ModelCall, unanswered } from '../recording/model-call.ts';
import { readResponseCopy } from '../recording/response-copy.ts';
import { keysIn, sendOn, type Target } from '../routing/forward.ts';
import type { Network } from '../routing/network.ts';

/** Where a fork's call goes, and with which key. */
export interface Destination {
  dialect: DialectName;
  target: Target;
  network: Network;
  /** Set when the user chose it in place of the one that the program asks. */
  chosen?: Provider;
}

function keyHeaders({ preset, apiKey }: Provider, dialect: DialectName): Target['headers'] {
  const version = dialect === 'anthropic' && { 'anthropic-version': '2023-06-01' };
  const header = { anthropic: 'x-api-key', gemini: 'x-goog-api-key' }[dialect as string];
  const name = header ?? (preset === 'azure' ? presets.azure.keyHeader : undefined);
  return { ...version, ...(apiKey && (name ? { [name]: apiKey } : { authorization: `Bearer ${apiKey}` })) };
}

/** How a provider is called: by the `recorded` route if there is one, and otherwise as the engine would. */
export function destinationAt(
  provider: Provider,
  network: Network,
  request: LlmRequest,
  recorded?: { dialect: DialectName; path: string },
): Destination {
  const base = new URL(baseUrlOf(provider));
  const usual = presets[provider.preset].dialect;
  // Whoever serves Responses serves Chat Completions too, and a request loses nothing in its own dialect.
  const staysAsItIs = usual === 'responses' && request.dialect === 'chat-completions';
  const dialect = recorded?.dialect ?? (staysAsItIs ? 'chat-completions' : usual);
  const path = recorded?.path ?? base.pathname.replace(/\/+$/, '') + dialects[dialect].pathOf(request);
  const headers = { ...keyHeaders(provider, dialect), 'user-agent': 'conclave-fork' };
  return { dialect, network, target: { base, path, headers, preset: provider.preset } };
}

function writeBody(request: LlmRequest, { dialect, chosen }: Destination): Fields {
  if (!chosen) return dialects[dialect].writeRequest(request);
  const kept = request.previousResponseId ?? request.conversationId;
  if (kept) {
    throw new ConclaveError(
      'cannot_run',
      `The start of this conversation is only with its provider, as ${kept}.`,
      {
        hint: 'Fork it without choosing another provider.',
      },
    );
  }
  // Current Claude models refuse the sampling fields.
  const sampling = dialect === 'anthropic' &&
    request.dialect !== dialect && { temperature: undefined, topP: undefined };
  const body = dialects[dialect].writeRequest(
    { ...request, ...sampling, effort: request.effort ?? chosen.effort },
    { maxTokensField: presets[chosen.preset].maxTokensField, fillSignatures: chosen.preset === 'gemini' },
  );
  return mergeFields(mergeFields(body, carriedFields(request, dialect)), chosen.extra);
}

/** Gemini and Azure name the model in the path, and Gemini also whether to stream. */
function pathFor(
  { model, stream }: LlmRequest,
  { dialect, target: { path } }: Destination,
  isEdited: boolean,
): string {
  if (dialect === 'gemini') {
    const [bare = '', query] = path.split('?');
    const named = bare.replace(/[^/]+(?=:\w+$)/, () => encodeURIComponent(model).replaceAll('%40', '@'));
    const parameters = query ?? (stream ? 'alt=sse' : '');
    return parameters ? `${named}?${parameters}` : named;
  }
  return isEdited ? path.replace(/(?<=\/deployments\/)[^/]+/, () => encodeURIComponent(model)) : path;
}

export interface ForkCall {
  agent: string;
  request: LlmRequest;
  destination: Destination;
  /** The program's own body, when it is to go as it is. */
  body?: Fields;
  /** Set when the model is not the one that the destination's path was made for. */
  isOtherModel?: boolean;
  /** Holds the call to the budget. */
  meter: {
    admit(
      spender: { name: string; agent: string },
      call: PlannedCall,
      signal: AbortSignal,
    ): Promise<AdmittedCall>;
  };
  signal: AbortSignal;
}

/** The call as it will be sent and stored. Throws if this destination cannot take it. */
export function draftCall({
  agent,
  request,
  destination,
  body: given,
  isOtherModel = false,
}: Omit<ForkCall, 'signal'>) {
  const { dialect, chosen } = destination;
  const body = given ?? writeBody(request, destination);
  const bytes = Buffer.from(JSON.stringify(body));
  const { 'content-encoding': _, ...headers } = destination.target.headers;
  const target: Target = {
    ...destination.target,
    path: pathFor(request, destination, isOtherModel),
    headers: { ...headers, 'content-type': 'application/json', 'content-length': String(bytes.length) },
  };
  const lender = chosen ?? target.lender;
  const { origin, pathname } = target.base;
  const route = {
    dialect,
    path: target.path.replace(/\?.*/, ''),
    address: origin + pathname,
    borrowed: lender && true,
  };
  const call: ModelCall = {
    agent,
    route,
    body,
    request: readCall({ route, body }),
    at: Date.now(),
    bytes: bytes.length,
    provider: target.preset,
    price: lender?.model === request.model ? lender.price : undefined,
    mask: createMasker(keysIn(target)).mask,
    cancel() {},
  };
  return { call, target, bytes };
}

/** Asks the model, within the budget. A refusal or a broken connection is an outcome, and is not thrown. */
export async function sendCall(
  { agent, destination, meter, signal }: ForkCall,
  { call, target, bytes }: ReturnType<typeof draftCall>,
  onDelta: OnDelta,
): Promise<CallOutcome> {
  const dialect = dialects[destination.dialect];
  let admitted: AdmittedCall;
  try {
    admitted = await meter.admit({ name: agent, agent: agentOfInstance(agent) }, planOf(call), signal);
  } catch (error) {
    return unanswered(errorInfo(error), signal.aborted);
  }

  let copy: ReturnType<typeof readResponseCopy> | undefined;
  let broken: ErrorInfo | undefined;
  try {
    const answer = await sendOn(undefined, target, destination.network, signal, bytes);
    copy = readResponseCopy(answer, dialect, onDelta);
    await finished(answer);
  } catch (error) {
    broken = connectionFailure(target.base, error);
  }
  const outcome = copy
    ? await copy.outcome({ broken, cancelled: signal.aborted })
    : unanswered(broken, signal.aborted);
  await admitted.end(chargedUsage(call, outcome));
  return outcome;
}
