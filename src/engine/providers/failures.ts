import { ConclaveError, type ErrorInfo, errorInfo, systemCode } from '../../base/errors.ts';
import { retryAfterMs } from '../../llm/retry-after.ts';
import type { LlmError } from '../../llm/types.ts';
import { redact } from '../secrets.ts';
import { clip } from '../text.ts';

export function providerError(code: string, message: string, retry: ErrorInfo['retry'], hint?: string) {
  return new ConclaveError(code, message, { domain: 'provider', retry, hint });
}

export function cutShort(): ConclaveError {
  return providerError(
    'reply_cut_short',
    'The reply ended before the provider said that it was whole.',
    'yes',
  );
}

/** A server's own interface, or a proxy's sign-in page, answered in place of the API. */
export function webPage(server: string, hint: string): ConclaveError {
  const message = `${server} answered with a web page, not a model's reply.`;
  return providerError('provider_web_page', message, 'after_user_action', hint);
}

/** What to check when an address leads to no model. Two slips are usual: too little of the path, and too much. */
export function addressHint(baseUrl: string, model: string): string {
  const check = `Check that ${baseUrl} is right and serves "${model}".`;
  const { pathname } = new URL(baseUrl);
  const [endpoint] = /\/(chat\/completions|responses|messages)\/?$/.exec(pathname) ?? [];
  if (endpoint) return `${check} A base URL leaves out ${endpoint}.`;
  return pathname === '/' ? `${check} Most base URLs end in /v1.` : check;
}

export function overflow(message: string): ConclaveError {
  const hint = "Set the provider's window to the model's real one, or send less.";
  return new ConclaveError('context_overflow', message, { domain: 'context', retry: 'no', hint });
}

/** A failure to connect, or a connection that broke. `proxy` is the one that the request went through. */
export function unreachable(error: unknown, server: string, proxy?: string): ConclaveError {
  let cause = error;
  while (cause instanceof Error && cause.cause instanceof Error) cause = cause.cause;
  const code = systemCode(cause) ?? '';
  const reason = redact(errorInfo(cause).message || code || 'no reason given').replace(/\.$/, '');
  const route = proxy ? ` through the proxy at ${proxy}` : '';
  const message = `The provider at ${server} could not be reached or read${route}: ${reason}.`;
  if (!/CERT|VERIFY_LEAF/.test(code))
    return providerError(
      'provider_unreachable',
      message,
      'yes',
      'Check its address, and that it is running.',
    );
  const hint =
    "If your network has its own certificate authority, set SSL_CERT_FILE to that authority's file.";
  return providerError('provider_untrusted', message, 'after_user_action', hint);
}

/** No two providers word this alike. */
const tooLong =
  /context_length_exceeded|exceed_context_size|(prompt|input) is too long|maximum context length|context (size|window|length).{0,40}exceed|exceeds? .{0,40}(context|maximum number of tokens)/i;

/** An error inside a stream has no status, only a type. */
const statusOfKind: [RegExp, number][] = [
  [/insufficient_quota|billing/, 402],
  [/rate_limit|RESOURCE_EXHAUSTED/, 429],
  [/authentication|permission/, 401],
  [/invalid_request|invalid_prompt|INVALID_ARGUMENT/, 400],
];

/** Refusals of one part of a request, which can be sent again without that part. Only the wording tells them apart. */
const partsRefused: [RegExp, code: string, hint: string][] = [
  [/tool.choice|forces tool use/i, 'tool_choice_refused', 'Use a model that can call tools.'],
  [/invalid.{0,3}signature|encrypted.content/i, 'signature_refused', 'Start a new thread.'],
  [
    /\bimages?\b|image_url|input_image|multi-?modal|\bvision\b/i,
    'images_refused',
    'Use a model that can see images.',
  ],
];

export interface FailedResponse {
  /** Where the request went, as the user would name it. */
  server: string;
  /** What to check when the server knows no such model. */
  notFoundHint: string;
  /** Left out for an error inside a stream. */
  status?: number;
  headers?: Headers;
}

/** Turns a provider's error into one that names the cause, and says whether to try again. */
export function refusal(
  error: LlmError,
  { server, notFoundHint, status: given, headers }: FailedResponse,
): ConclaveError {
  const typed = statusOfKind.find(([pattern]) => pattern.test(error.kind))?.[1];
  const status = given ?? typed ?? error.status ?? 500;
  const said = `${error.kind} ${error.message}`;
  const message = `${server} answered${given ? ` ${given}` : ''}: ${redact(clip(error.message, 400)).replace(/\.?$/, '.')}`;
  if (status !== 429 && tooLong.test(said)) return overflow(message);

  const fail = (code: string, retry: ErrorInfo['retry'], hint: string) => {
    const wait = retryAfterMs((name) => headers?.get(name)) ?? error.retryAfterMs;
    const context = { status: String(status), ...(wait !== undefined && { retryAfterMs: String(wait) }) };
    return new ConclaveError(code, message, { domain: 'provider', retry, hint, context });
  };
  if (status === 402 || typed === 402)
    return fail('quota_exhausted', 'after_user_action', "Check the account's credit.");
  if (status === 429) return fail('rate_limited', 'yes', 'Wait a while, or run fewer entities at once.');
  if (status === 401 || status === 403) return fail('key_refused', 'after_user_action', 'Check the API key.');
  const [, code, hint] = partsRefused.find(([pattern]) => pattern.test(said)) ?? [];
  // OpenRouter answers 404 when no endpoint takes some part of a request, and llama.cpp answers 500.
  if (code && hint && (status !== 404 || /support/i.test(said))) return fail(code, 'no', hint);
  if (status === 404) return fail('model_not_found', 'after_user_action', notFoundHint);
  if (status >= 500) return fail('provider_failed', 'yes', 'Try again later.');
  return fail('request_refused', 'no', 'Check that the model takes tools and these settings.');
}
