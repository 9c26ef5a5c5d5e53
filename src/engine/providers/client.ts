import { isDeepStrictEqual } from 'node:util';
import OpenAI from 'openai';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { fieldsOf, itemsOf, mergeFields, textIn } from '../../llm/fields.ts';
import {
  type DialectName,
  dialects,
  type Fields,
  type LlmMessage,
  type LlmReply,
  type LlmRequest,
  messageOf,
  type Native,
  readError,
  replyReader,
  type WriteOptions,
} from '../../llm/index.ts';
import { type Provider, presets, ReasoningEffort } from '../../model/llm/providers.ts';
import type { Usage } from '../../model/loom/entries.ts';
import { addUsage } from '../../model/loom/turns.ts';
import { userAgent } from '../host/budget.ts';
import { addressHint, cutShort, overflow, providerError, refusal, unreachable, webPage } from './failures.ts';
import { type Exchange, type OpenedQuery, type RawReply, systemOf } from './remote.ts';
import { type ProviderRoute, routeTo } from './route.ts';

type AddressedProvider = Provider & { baseUrl: string };

/** How requests are written for one server. */
interface Wording extends WriteOptions {
  dialect: DialectName;
  /** Set while the server has yet to answer on Responses, and may have only Chat Completions. */
  mayLackResponses: boolean;
}

/** How often a reply that the provider paused is asked to go on. */
const MAX_PAUSES = 8;

/** Fields that Responses refuses. A program that sets one was written for Chat Completions. */
const chatOnlyFields =
  `stop seed n response_format frequency_penalty presence_penalty logit_bias logprobs max_tokens
  max_completion_tokens modalities audio prediction verbosity web_search_options`.split(/\s+/);

/** What a server asks for in a refusal, where its preset did not say so: any provider may be behind `custom`. */
const corrections: [RegExp, Partial<Wording>][] = [
  [
    /use (the )?(\/v1\/)?responses|only supported in v1\/responses/i,
    { dialect: 'responses', mayLackResponses: false },
  ],
  [/missing a thought_signature/i, { fillSignatures: true }],
  [
    /reasoning_content.{0,60}(must be passed|is missing)|missing .?reasoning_content/i,
    { fillReasoning: true },
  ],
  [/max_completion_tokens.{0,3} instead/i, { maxTokensField: 'max_completion_tokens' }],
  [/cache_control/i, { cache: false }],
];

/** Sends the engine's queries to one provider, and learns from its refusals how it wants them written. */
export class ProviderClient {
  readonly #endpoint: AddressedProvider;
  readonly #route: ProviderRoute;
  readonly #http: OpenAI;
  /** The wording of the last request that was answered. */
  #wording: Wording;

  constructor(endpoint: AddressedProvider) {
    const { dialect, maxTokensField, baseUrl } = presets[endpoint.preset];
    const mayLackResponses = dialect === 'responses' && endpoint.baseUrl !== baseUrl;
    this.#endpoint = endpoint;
    this.#route = routeTo(new URL(endpoint.baseUrl));
    this.#http = httpClient(endpoint, this.#route);
    this.#wording = {
      dialect,
      mayLackResponses,
      maxTokensField,
      cache: true,
      fillSignatures: endpoint.preset === 'gemini',
    };
  }

  async send(
    query: OpenedQuery<Native>,
    exchange: Exchange,
    wording = this.#wording,
  ): Promise<RawReply<Native>> {
    const { request, dialect } = this.#requestOf(query, wording.dialect);
    let began = false;
    const onDelta: Exchange['onDelta'] = (kind, text) => {
      began = true;
      exchange.onDelta(kind, text);
    };
    try {
      const reply = await this.#converse(request, { ...wording, dialect }, { ...exchange, onDelta });
      this.#wording = dialect === wording.dialect ? { ...wording, mayLackResponses: false } : wording;
      return reply;
    } catch (error) {
      // A server that began its reply has understood the request, and bills it. Another wording would not help.
      if (exchange.signal.aborted || began) throw error;
      const { code, message, context } = errorInfo(error);
      const [, correction] =
        corrections.find(([asks]) => code === 'request_refused' && asks.test(message)) ?? [];
      const corrected = { ...wording, ...correction };
      if (!isDeepStrictEqual(corrected, wording)) return this.send(query, exchange, corrected);
      if (dialect !== 'responses' || !wording.mayLackResponses || !suggestsNoSuchApi(error)) throw error;
      // When neither API answers, a missing route says less than any other error does.
      const routeMissing =
        code === 'provider_web_page' || ['404', '405', '501'].includes(context?.status ?? '');
      return this.send(query, exchange, { ...wording, dialect: 'chat-completions' }).catch((second) => {
        throw routeMissing ? second : error;
      });
    }
  }

  /** One reply, which takes several requests when the provider pauses it. */
  async #converse(request: LlmRequest, wording: Wording, exchange: Exchange): Promise<RawReply<Native>> {
    const parts: LlmReply[] = [];
    while (parts.length <= MAX_PAUSES) {
      const messages = [...request.messages, ...parts.map(messageOf)];
      const part = await this.#post({ ...request, messages }, wording, exchange);
      parts.push(part);
      if (!part.stop) throw cutShort();
      if (part.stop === 'overflow') throw overflow("The reply ran past the model's window.");
      if (part.stop !== 'paused') return { ...joined(parts), stop: part.stop };
    }
    throw providerError(
      'provider_paused',
      'The provider kept pausing its reply.',
      'no',
      'Ask for less at once.',
    );
  }

  #requestOf(
    query: OpenedQuery<Native>,
    dialect: DialectName,
  ): { request: LlmRequest; dialect: DialectName } {
    const { identity, tools, toolChoice } = query;
    const { temperature, topP, maxTokens, stop, effort = this.#endpoint.effort } = identity;
    const extra = mergeFields(this.#endpoint.extra ?? {}, identity.extra);
    const messages = query.messages
      .filter(({ role }) => role !== 'system')
      .map(({ signed, text = '', ...message }): LlmMessage => ({ ...message, text, native: signed }));
    const { model } = this.#endpoint;
    const request = {
      model,
      system: systemOf(query),
      messages,
      tools,
      toolChoice,
      maxTokens,
      stop,
      effort,
      extra,
      stream: true,
    };
    // Current Claude models refuse the sampling fields.
    if (dialect === 'anthropic') return { request, dialect };
    const sampled = { ...request, temperature, topP };
    if (dialect !== 'responses') return { request: sampled, dialect };
    if (stop?.length || chatOnlyFields.some((name) => name in extra))
      return { request: sampled, dialect: 'chat-completions' };
    // The loom keeps the history, so the provider need not. `reasoning_effort` is Chat Completions' name for it.
    const { reasoning_effort, ...rest } = extra;
    const asked = ReasoningEffort.safeParse(reasoning_effort).data ?? effort;
    return { request: { ...sampled, effort: asked, extra: { store: false, ...rest } }, dialect };
  }

  async #post(
    request: LlmRequest,
    wording: Wording,
    { signal, onDelta, alive }: Exchange,
  ): Promise<LlmReply> {
    const { baseUrl, model } = this.#endpoint;
    const dialect = dialects[wording.dialect];
    const place = {
      server: new URL(baseUrl).host,
      notFoundHint: addressHint(baseUrl, model),
    };
    const body = dialect.writeRequest(request, wording);
    const reader = replyReader(dialect, onDelta);
    let blank = true;
    let isHtml = false;
    try {
      const response = await this.#http.post(dialect.pathOf(request), { body, signal }).asResponse();
      isHtml = /^text\/html/i.test(response.headers.get('content-type') ?? '');
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        alive();
        blank &&= /^\s*(data: ?\[DONE\]\s*)?$/.test(text);
        reader.push(text);
      }
    } catch (error) {
      if (!(error instanceof OpenAI.APIError) || error.status === undefined)
        throw unreachable(error, place.server, this.#route.proxy);
      const said = readError(Array.isArray(error.error) ? error.error : { error: error.error }) ?? {
        message: error.message.replace(/^\d+ /, ''),
        kind: '',
      };
      throw refusal(said, { ...place, status: error.status, headers: error.headers });
    }
    if (blank) throw overflow('The provider sent an empty reply, as some do when the context is too long.');
    const reply = reader.end();
    if (reply.error) throw refusal(reply.error, place);
    // Some small servers label a real reply as HTML.
    if (isHtml && !reply.stop && !reply.text) throw webPage(place.server, place.notFoundHint);
    return reply;
  }
}

/** Servers answer a route that they lack in every way: 404, 400, 403, 500, or 200 with something else. */
function suggestsNoSuchApi(error: unknown): boolean {
  if (!(error instanceof ConclaveError) || Number(error.info.context?.status) > 501) return false;
  return [
    'model_not_found',
    'request_refused',
    'key_refused',
    'provider_failed',
    'provider_web_page',
    'reply_cut_short',
  ].includes(error.code);
}

function joined(parts: LlmReply[]): Omit<RawReply<Native>, 'stop'> {
  const dialect = parts.find(({ native }) => native)?.native?.dialect;
  // Only Anthropic pauses, so a part with no native form stands among Anthropic's blocks.
  const items = parts.flatMap(
    ({ native, text, calls }): Fields[] =>
      native?.items ?? [
        ...(text ? [{ type: 'text', text }] : []),
        ...calls.map(() => ({ type: 'tool_use' })),
      ],
  );
  const counts = parts.flatMap(({ usage }) => usage ?? []);
  const cacheWrite = counts.reduce((sum, usage) => sum + (usage.cacheWrite ?? 0), 0) || undefined;
  const usage: Usage | undefined = counts.length > 1 ? { ...counts.reduce(addUsage), cacheWrite } : counts[0];
  const fromClaude = itemsOf(fieldsOf(items[0]).reasoning_details).some(({ format }) =>
    textIn(format).startsWith('anthropic'),
  );
  return {
    text: parts.map(({ text }) => text).join(''),
    thinking: parts.map(({ thinking }) => thinking).join(''),
    calls: parts.flatMap(({ calls }) => calls),
    usage,
    signed: dialect && { data: { dialect, items }, boundToPrefix: dialect === 'anthropic' || fromClaude },
  };
}

/** OpenAI's client carries every dialect. It only posts the body and hands back the response. */
function httpClient({ preset, baseUrl, apiKey }: AddressedProvider, { fetch }: ProviderRoute): OpenAI {
  const { keyHeader, dialect } = presets[preset];
  const defaultHeaders = {
    // By the user agent, the app's gateway knows that the loom has this call already.
    'User-Agent': userAgent(),
    Authorization: apiKey && !keyHeader ? `Bearer ${apiKey}` : null,
    ...(keyHeader && { [keyHeader]: apiKey ?? 'none' }),
    ...(dialect === 'anthropic' && { 'anthropic-version': '2023-06-01' }),
  };
  // The client reads headers and accounts from the environment as it is made, and would send them anywhere.
  const hidden = Object.entries(process.env).filter(([name]) => name.startsWith('OPENAI_'));
  for (const [name] of hidden) delete process.env[name];
  try {
    return new OpenAI({
      baseURL: baseUrl,
      apiKey: 'unused',
      defaultHeaders,
      fetch,
      maxRetries: 0,
      logLevel: 'off',
    });
  } finally {
    Object.assign(process.env, Object.fromEntries(hidden));
  }
}
