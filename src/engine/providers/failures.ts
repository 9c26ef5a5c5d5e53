import { ConclaveError, type ErrorInfo, errorInfo, systemCode } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { redact } from '../secrets.ts';
import { clip } from '../text.ts';
import type { Endpoint } from './wire.ts';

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

export function overflow(message: string): ConclaveError {
  const hint = "Set the provider's window to the model's real one, or send less.";
  return new ConclaveError('context_overflow', message, { domain: 'context', retry: 'no', hint });
}

/** No two providers word this alike. */
const tooLong =
  /context_length_exceeded|exceed_context_size|prompt is too long|maximum context length|context (size|window|length).{0,40}exceed|exceeds? .{0,40}(context|maximum number of tokens)/i;

/** An error inside a stream has no status, only a type. */
const statusOfType: [RegExp, number][] = [
  [/insufficient_quota|billing/, 402],
  [/rate_limit|RESOURCE_EXHAUSTED/, 429],
  [/authentication|permission/, 401],
  [/invalid_request|INVALID_ARGUMENT/, 400],
];

/** Turns whatever an SDK threw into an error that names the cause, and says whether to try again. */
export function explainFailure(error: unknown, { baseUrl, model }: Endpoint): ConclaveError {
  if (error instanceof ConclaveError) return error;
  // Both SDKs' errors have these fields, and neither's `name` tells them apart.
  const {
    status: given,
    headers,
    error: body,
  } = error as { status?: number; headers?: Headers; error?: unknown };
  const server = new URL(baseUrl).host;
  if (given === undefined && body === undefined) {
    const message = `The provider at ${server} could not be reached or read: ${rootCause(error)}.`;
    return providerError(
      'provider_unreachable',
      message,
      'yes',
      'Check its address, and that it is running.',
    );
  }

  const detail = innermost(body);
  const text = typeof detail.message === 'string' ? detail.message : errorInfo(error).message;
  const kind = [detail.type, detail.code, detail.status].join(' ');
  const typed = statusOfType.find(([pattern]) => pattern.test(kind))?.[1];
  const status = given ?? typed ?? (typeof detail.code === 'number' ? detail.code : 500);
  const message = `${server} answered${given ? ` ${given}` : ''}: ${redact(clip(text, 400)).replace(/\.?$/, '.')}`;
  if (status !== 429 && tooLong.test(`${kind} ${text}`)) return overflow(message);

  const fail = (code: string, retry: ErrorInfo['retry'], hint: string) => {
    const wait = retryAfterMs(headers);
    const context = { status: String(status), ...(wait !== undefined && { retryAfterMs: String(wait) }) };
    return new ConclaveError(code, message, { domain: 'provider', retry, hint, context });
  };
  if (status === 402 || typed === 402)
    return fail('quota_exhausted', 'after_user_action', "Check the account's credit.");
  if (status === 429) return fail('rate_limited', 'yes', 'Wait a while, or run fewer entities at once.');
  if (status === 401 || status === 403) return fail('key_refused', 'after_user_action', 'Check the API key.');
  if (status === 404)
    return fail(
      'model_not_found',
      'after_user_action',
      `Check that ${baseUrl} is right and serves "${model}".`,
    );
  if (/tool.choice|forces tool use/i.test(`${text} ${detail.param}`))
    return fail('tool_choice_refused', 'no', 'Use a model that can call tools.');
  if (status >= 500) return fail('provider_failed', 'yes', 'Try again later.');
  return fail('request_refused', 'no', 'Check that the model takes tools and these settings.');
}

/** Gemini wraps its error in an array, and Anthropic in a second object. */
function innermost(body: unknown): Record<string, unknown> {
  if (Array.isArray(body)) return innermost(body[0]);
  if (typeof body === 'string') return { message: body };
  if (!isRecord(body)) return {};
  return body.error ? innermost(body.error) : body;
}

function rootCause(error: unknown): string {
  if (error instanceof Error && error.cause) return rootCause(error.cause);
  return redact(errorInfo(error).message || (systemCode(error) ?? 'no reason given')).replace(/\.$/, '');
}

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const waits = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}
