import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { ErrorInfo } from '../../base/errors.ts';
import { maskKeyForms } from '../../base/key-forms.ts';
import { emptyReply, type LlmReply, type LlmRequest, objectIn } from '../../llm/index.ts';
import { type ModelChoice, PresetName, type Provider } from '../../model/llm/providers.ts';
import type {
  ModelReplayOptions,
  RecordedCall,
  ReplayAnswer,
  ReplayQuery,
  ReplayReport,
  RequestDifference,
  WhenDifferent,
} from '../../model/loom/recording.ts';
import { SCRIPTED } from '../../model/loom/threads.ts';
import { PLACEHOLDER_KEY, type ServiceName } from '../routing/routes.ts';
import { differByClock, withoutMoments } from './clock.ts';
import { queryParts, requestParts } from './request-parts.ts';

interface Waiting {
  index: number;
  call: RecordedCall;
  parts: string[];
  used: boolean;
}

const ABSENT: Provider = {
  preset: 'custom',
  model: 'recorded',
  baseUrl: 'http://replay.invalid',
  apiKey: PLACEHOLDER_KEY,
};
const DIFF_LENGTH = 20_000;
const DIFF_MS = 200;

function serviceOf({ via, provider }: RecordedCall): ServiceName | undefined {
  if (via === 'engine') return undefined;
  if (via === 'anthropic' || via === 'gemini') return via;
  return provider === 'azure' ? provider : 'openai';
}

/**
 * Answers one deployment's model calls from a recording. A request is matched by what it holds and never by when
 * it comes, and each recorded call answers once, the oldest first.
 */
export class Replayer {
  /** Stands in for a provider that is not set on this machine, where no call is going to reach one. */
  readonly absentProvider: Provider | undefined;

  readonly #calls: Waiting[];
  readonly #whenDifferent: WhenDifferent;
  readonly #mask: (text: string) => string;
  readonly #timeless = new Map<string, string>();
  readonly #differences: RequestDifference[] = [];
  #answered = 0;
  #clockIgnored = 0;

  constructor(
    { recording, whenDifferent = 'refuse' }: ModelReplayOptions,
    secrets: { mask(text: string): string },
  ) {
    this.#whenDifferent = whenDifferent;
    this.absentProvider = whenDifferent === 'live' ? undefined : ABSENT;
    this.#mask = (text) => maskKeyForms(secrets.mask(text));
    const parts = recording.parts.map(this.#mask);
    this.#calls = recording.calls.map((call, index) => {
      return { index, call, parts: call.request.map((part) => parts[part] ?? ''), used: false };
    });
  }

  report(): ReplayReport {
    const unused = this.#calls.filter(({ used }) => !used).map(({ index }) => index);
    return {
      answered: this.#answered,
      clockIgnored: this.#clockIgnored,
      differences: [...this.#differences],
      unused,
    };
  }

  /** The answer to a call through the gateway; undefined when it is to go to the provider. */
  answerCall(
    {
      agent,
      request,
      mask,
    }: {
      agent: string;
      request: LlmRequest;
      mask(text: string): string;
    },
    whenDifferent = this.#whenDifferent,
  ): (({ reply: LlmReply } | { failure: ErrorInfo }) & { recorded?: RecordedCall }) | undefined {
    const found = this.#find(agent, false, requestParts(request).map(mask), whenDifferent);
    if (!found || !('reply' in found)) return found;
    const { reply, more, model, via, failure } = found;
    // An agent that left a stream early is given as much as it read then.
    if (failure && !(failure.code === 'cancelled' && reply.text)) return { failure, recorded: found };
    const { text = '', thinking = '', calls, usage, estimated, stop } = reply;
    const own = via === request.dialect && more ? objectIn(more) : undefined;
    const said = { text, thinking, calls, stop: stop === 'aborted' ? 'end' : stop } as const;
    return {
      recorded: found,
      reply: { ...emptyReply(), ...said, model, usage: estimated ? undefined : usage, ...own },
    };
  }

  answerQuery(agent: string, { model, query, scripted }: ReplayQuery): ReplayAnswer {
    const found = this.#find(agent, true, queryParts(model, query), scripted ? 'live' : this.#whenDifferent);
    if (!found || scripted) return null;
    if (!('reply' in found)) return found;
    return found.failure ? { failure: { ...found.failure, retry: 'no' } } : { reply: found.reply };
  }

  /** Reports a request of a kind that no recording holds. Gives its refusal, unless it is to go to the provider. */
  unanswerable(agent: string, request: string): ErrorInfo | undefined {
    const outcome = this.#whenDifferent === 'live' ? 'live' : 'refused';
    this.#differences.push({ agent, kind: 'unrecordable', diff: `+${request}\n`, outcome });
    return outcome === 'live' ? undefined : refusal(`A recording cannot answer ${request}.`);
  }

  /** The model that the agent was lent when it was recorded, which holds whatever the default provider is today. */
  borrowedModel(agent: string): string | undefined {
    if (this.#whenDifferent === 'live') return undefined;
    return this.#callsOf(agent).find(({ call }) => call.borrowed)?.call.model;
  }

  /** Whether the agent's calls to this service are answered here, so that it needs no key for it. */
  standsInFor(agent: string, service: ServiceName): boolean {
    return (
      this.#whenDifferent !== 'live' && this.#callsOf(agent).some(({ call }) => serviceOf(call) === service)
    );
  }

  /** The provider that the engine had when it was recorded, in place of the one that today's settings give. */
  providerFor(agent: string, choice: ModelChoice, today: () => Provider | null): Provider | null {
    const calls = this.#callsOf(agent).flatMap(({ call }) => (call.via === 'engine' ? [call] : []));
    if (this.#whenDifferent === 'live' || calls.length === 0) return today();
    const real = calls.filter(({ provider }) => provider !== SCRIPTED);
    // With no provider, the agent falls back on its script as it did then.
    if (real.length === 0) return null;
    const known = unlessMissing(today);
    const same = real.find(({ model }) => model === (choice.model ?? known?.model));
    if (known && same) return known;
    const { provider, model } = same ?? (real[0] as RecordedCall);
    const preset = PresetName.safeParse(provider).data ?? 'custom';
    return { ...ABSENT, preset, model: choice.model ?? model };
  }

  /** An agent that the recording does not know, such as a merge of those that it does, may have anyone's calls. */
  #callsOf(agent: string): Waiting[] {
    const own = this.#calls.filter(({ call }) => call.agent === agent);
    return own.length > 0 ? own : this.#calls;
  }

  #find(
    agent: string,
    fromEngine: boolean,
    unmasked: string[],
    whenDifferent: WhenDifferent,
  ): RecordedCall | { failure: ErrorInfo } | undefined {
    const parts = unmasked.map(this.#mask);
    const all = this.#callsOf(agent).filter(({ call }) => (call.via === 'engine') === fromEngine);
    const unused = all.filter(({ used }) => !used);
    const isSame = (each: Waiting) =>
      each.parts.length === parts.length && each.parts.every((part, n) => part === parts[n]);
    const exact = unused.find(isSame);
    const found = exact ?? unused.find((each) => this.#differsByClock(each, parts));
    if (found) {
      found.used = true;
      this.#answered++;
      if (!exact) this.#clockIgnored++;
      return found.call;
    }
    // A library that retries a failure gets it again, as it did when that was recorded.
    const failed = all.find(
      (each) => each.call.failure && (isSame(each) || this.#differsByClock(each, parts)),
    );
    return failed?.call ?? this.#differ(agent, parts, mostSimilar(unused, parts), whenDifferent);
  }

  #differsByClock({ call, parts: recorded }: Waiting, parts: string[]): boolean {
    const timeless = (part: string) => {
      if (!this.#timeless.has(part)) this.#timeless.set(part, withoutMoments(part));
      return this.#timeless.get(part);
    };
    const agree = (before: string, after = '') =>
      before === after ||
      (timeless(before) === timeless(after) && differByClock(before, call.at, after, Date.now()));
    return recorded.length === parts.length && recorded.every((part, n) => agree(part, parts[n]));
  }

  #differ(agent: string, parts: string[], nearest: Waiting | undefined, whenDifferent: WhenDifferent) {
    const live = whenDifferent === 'live';
    const standIn = whenDifferent === 'nearest' ? nearest : undefined;
    this.#differences.push({
      agent,
      kind: nearest ? 'changed' : 'extra',
      nearest: nearest?.index,
      diff: diffOf(nearest?.parts ?? [], parts),
      outcome: live ? 'live' : standIn ? 'nearest' : 'refused',
    });
    if (standIn) standIn.used = true;
    if (live || standIn) return standIn?.call;
    return {
      failure: refusal(
        nearest
          ? 'This request differs from the recorded one.'
          : 'The recording has no call left for this request.',
      ),
    };
  }
}

function refusal(message: string): ErrorInfo {
  return {
    code: 'not_in_recording',
    message,
    hint: 'Record it again, or replay with the live model.',
    domain: 'provider',
    retry: 'no',
  };
}

/** A provider that the agent names may be missing on this machine, where the replay does not need it. */
function unlessMissing(today: () => Provider | null): Provider | null {
  try {
    return today();
  } catch {
    return null;
  }
}

/** The call with the fewest parts that are not in both. The oldest wins a tie. */
function mostSimilar(calls: Waiting[], parts: string[]): Waiting | undefined {
  const wanted = new Set(parts);
  const distances = calls.map((each) => ({
    each,
    distance: wanted.symmetricDifference(new Set(each.parts)).size,
  }));
  return distances.sort((a, b) => a.distance - b.distance)[0]?.each;
}

function diffOf(recorded: string[], sent: string[]): string {
  const text = (parts: string[]) => parts.map((part) => `${part}\n`).join('');
  const options = { context: 2, timeout: DIFF_MS, headerOptions: FILE_HEADERS_ONLY };
  const diff = createTwoFilesPatch('recorded', 'sent', text(recorded), text(sent), '', '', options);
  if (diff === undefined) return 'The two requests have too little in common to show a diff.';
  return diff.length > DIFF_LENGTH ? `${diff.slice(0, DIFF_LENGTH).toWellFormed()}…` : diff;
}
