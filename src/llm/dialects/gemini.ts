// Gemini's `generateContent`, on Google's own API and on Vertex.

import { mapStrings } from '../../base/map-strings.ts';
import type { ToolChoice } from '../../model/engine/cantrip.ts';
import type { ReasoningEffort } from '../../model/llm/providers.ts';
import type { Usage } from '../../model/loom/entries.ts';
import {
  asText,
  countIn,
  fieldsOf,
  isFields,
  itemsOf,
  mergeFields,
  numberIn,
  objectIn,
  orNone,
  textIn,
  textsIn,
} from '../fields.ts';
import type {
  Accumulator,
  Dialect,
  Fields,
  LlmCall,
  LlmChoice,
  LlmMessage,
  LlmRequest,
  LlmStop,
  LlmTool,
  OnDelta,
} from '../types.ts';
import {
  adapted,
  dataUrl,
  emptyChoice,
  FOREIGN_SIGNATURE,
  inlineImage,
  messageOf,
  roleOf,
  toolOf,
  usageOf,
  withCalls,
  withSystem,
} from './common.ts';

const dialect = 'gemini';

export const gemini: Dialect = {
  name: dialect,
  historyField: 'contents',
  pathOf: ({ model, stream }) =>
    `/v1beta/models/${encodeURIComponent(model)}:${stream ? 'streamGenerateContent?alt=sse' : 'generateContent'}`,
  readRequest,
  writeRequest,
  accumulate,
};

/** The API takes each field's name in snake_case too, and its SDKs mix the two. This renames one level. */
function camel(value: unknown): Fields {
  const rename = (name: string) => name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(fieldsOf(value)).map(([name, field]) => [rename(name), field]));
}

/** The API also takes a single object wherever it takes a list. */
const listIn = (value: unknown): Fields[] => (value == null ? [] : [value].flat().map(camel));

const modes: Record<ToolChoice, string> = { auto: 'AUTO', required: 'ANY', none: 'NONE' };

function readRequest(body: Fields, path = ''): LlmRequest {
  const { model, systemInstruction, contents, tools, generationConfig, cachedContent, ...extra } =
    camel(body);
  const { temperature, topP, maxOutputTokens, stopSequences, ...config } = camel(generationConfig);
  const mode = textIn(camel(camel(extra.toolConfig).functionCallingConfig).mode).toUpperCase();
  return {
    dialect,
    model: /([^/]+):\w+$/.exec(path.split('?')[0] ?? '')?.[1] ?? textIn(model),
    ...withSystem(
      readContent(listIn(fieldsOf(systemInstruction).parts)).text,
      listIn(contents).flatMap(readMessage),
    ),
    tools: listIn(tools).flatMap(readTools),
    toolChoice: (['auto', 'required', 'none'] as const).find((choice) => modes[choice] === mode),
    temperature: numberIn(temperature),
    topP: numberIn(topP),
    maxTokens: numberIn(maxOutputTokens),
    stop: textsIn(stopSequences),
    stream: path.includes(':streamGenerateContent'),
    conversationId: textIn(cachedContent) || undefined,
    extra: { ...extra, generationConfig: config },
  };
}

/** Gemini's own schemas spell their types in capitals. */
export const asJsonSchema = (schema: unknown): unknown =>
  mapStrings(schema, (text, key) => (key === 'type' ? text.toLowerCase() : text));

function readTools({ functionDeclarations, ...builtIn }: Fields): LlmTool[] {
  const functions = listIn(functionDeclarations).map((declared) => {
    const schema = asJsonSchema(declared.parameters);
    return toolOf(declared, declared.parametersJsonSchema ?? schema, { dialect, items: [declared] });
  });
  const others = Object.entries(builtIn).map(
    ([name, config]): LlmTool => ({
      ...toolOf({ name }, null, { dialect, items: [{ [name]: config }] }),
      kind: 'built-in',
    }),
  );
  return [...functions, ...others];
}

/** Calls and results often have no id, and are paired by name and order. This gives both sides the same one. */
function numbering(): (named: Fields) => string {
  const counts = new Map<unknown, number>();
  return ({ id, name }) => {
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return textIn(id) || `${textIn(name)}-${counts.get(name)}`;
  };
}

function readMessage(content: Fields, item: number): LlmMessage[] {
  const parts = listIn(content.parts);
  const { results = [], rest = [] } = Object.groupBy(parts, (part) =>
    part.functionResponse ? 'results' : 'rest',
  );
  const idOf = numbering();
  const answers = results.map((part): LlmMessage => {
    const result = fieldsOf(part.functionResponse);
    const response = fieldsOf(result.response);
    const [only, second] = Object.keys(response);
    // The response must be an object, so a plain value comes wrapped in one of these.
    const wrapped = !second && (only === 'output' || only === 'result' || only === 'error');
    return {
      role: 'tool',
      callId: idOf(result),
      text: asText(wrapped ? response[only] : response),
      images: readContent(listIn(result.parts)).images,
      isError: response.error != null,
      native: { dialect, items: [part] },
      item,
    };
  });
  if (rest.length === 0 && answers.length > 0) return answers;
  const role = roleOf(content.role);
  const said =
    role === 'assistant'
      ? messageOf(readReply(rest))
      : ({ role: role === 'tool' ? 'user' : role, ...readContent(rest) } as const);
  return [...answers, { ...said, native: { dialect, items: rest }, item }];
}

/** A part's text, or else its image, or else a label for it. */
function readPart(part: Fields): { text: string } | { image: string } {
  if (typeof part.text === 'string') return { text: part.text };
  const { mimeType, data, fileUri } = camel(part.inlineData ?? part.fileData);
  if (!textIn(mimeType).startsWith('image/'))
    return { text: `[${textIn(mimeType) || Object.keys(part)[0]}]` };
  // The Python SDK writes the URL-safe alphabet, which a `data:` URL may not have.
  return {
    image: textIn(fileUri) || dataUrl(mimeType, textIn(data).replaceAll('-', '+').replaceAll('_', '/')),
  };
}

function readContent(parts: Fields[]): Pick<LlmMessage, 'text' | 'images'> {
  const read = parts.map(readPart);
  return {
    text: read.flatMap((part) => ('text' in part ? part.text : [])).join('\n'),
    images: orNone(read.flatMap((part) => ('image' in part ? part.image : []))),
  };
}

function readReply(parts: Fields[]): LlmChoice {
  const choice = emptyChoice();
  const idOf = numbering();
  for (const part of parts) {
    const ran = choice.providerCalls.at(-1);
    if (part.functionCall) {
      const call = fieldsOf(part.functionCall);
      choice.calls.push({ id: idOf(call), gate: textIn(call.name), args: asText(call.args ?? {}) });
    } else if (part.executableCode || part.toolCall) {
      const { id, toolType: name = 'codeExecution', args = part.executableCode } = camel(part.toolCall);
      choice.providerCalls.push({ id: idOf({ id, name }), gate: textIn(name), args: asText(args) });
    } else if (part.codeExecutionResult || part.toolResponse) {
      const { output, response } = fieldsOf(part.codeExecutionResult ?? part.toolResponse);
      if (ran) ran.result = asText(output ?? response);
    } else if (part.text !== undefined || part.inlineData || part.fileData) {
      const read = readPart(part);
      if ('image' in read) choice.images.push(read.image);
      else choice[part.thought ? 'thinking' : 'text'] += read.text;
    }
  }
  return choice;
}

function writeRequest(given: LlmRequest): Fields {
  const { system, messages, tools, toolChoice, extra, ...request } = adapted(given, dialect);
  const { builtIn = [], functions = [] } = Object.groupBy(tools, ({ kind }) =>
    kind === 'built-in' ? 'builtIn' : 'functions',
  );
  const functionDeclarations = functions.map(
    ({ native, name, description, parameters }) =>
      native?.items[0] ?? { name, description, parametersJsonSchema: parameters },
  );
  const declared = functions.length > 0 ? [{ functionDeclarations }] : [];
  const body = {
    systemInstruction: system ? { parts: [{ text: system }] } : undefined,
    contents: writeContents(messages),
    tools: orNone([...declared, ...builtIn.flatMap(({ native }) => native?.items ?? [])]),
    toolConfig:
      functions.length > 0 && toolChoice ? { functionCallingConfig: { mode: modes[toolChoice] } } : undefined,
    cachedContent: request.conversationId,
    generationConfig: {
      temperature: request.temperature,
      topP: request.topP,
      maxOutputTokens: request.maxTokens,
      stopSequences: request.stop,
      thinkingConfig: request.effort && thinkingConfig(request.effort),
    },
  };
  return mergeFields(body, extra);
}

function thinkingConfig(effort: ReasoningEffort): Fields {
  if (effort === 'none') return { thinkingBudget: 0 };
  return { thinkingLevel: (effort === 'max' ? 'xhigh' : effort).toUpperCase() };
}

function writeContents(messages: LlmMessage[]): Fields[] {
  const contents: { role: string; parts: Fields[] }[] = [];
  /** A result repeats its call's name, and its id where the call had one on the wire. */
  const written = new Map<string | undefined, Fields>();
  const writeCall = ({ id, gate, args }: LlmCall, part: Fields = { thoughtSignature: FOREIGN_SIGNATURE }) => {
    const functionCall = { ...fieldsOf(part.functionCall), name: gate, args: objectIn(args) ?? {} };
    written.set(id, functionCall);
    return { ...part, functionCall };
  };

  function partsOf({ role, text, images = [], calls = [], callId, isError, native }: LlmMessage): Fields[] {
    if (native) return withCalls(native.items, calls, (part) => !!part.functionCall, writeCall);
    const shown = images.map(writeImage);
    if (role !== 'tool')
      return [...(text ? [{ text }] : []), ...shown, ...calls.map((call) => writeCall(call))];
    const { id, name } = written.get(callId) ?? {};
    return [{ functionResponse: { id, name, response: { [isError ? 'error' : 'output']: text } } }, ...shown];
  }

  for (const message of messages) {
    const role = message.role === 'assistant' ? 'model' : 'user';
    const parts = partsOf(message);
    // All of a turn's results must come in one content.
    if (contents.at(-1)?.role === role) contents.at(-1)?.parts.push(...parts);
    else if (parts.length > 0) contents.push({ role, parts });
  }
  return contents;
}

function writeImage(url: string): Fields {
  const inline = inlineImage(url);
  return inline
    ? { inlineData: { mimeType: inline.mediaType, data: inline.data } }
    : { fileData: { fileUri: url } };
}

/** Any reason that is neither here nor a failure is one of the many by which Gemini blocks a reply. */
const stops = new Map<unknown, LlmStop>([
  ['STOP', 'end'],
  ['MAX_TOKENS', 'length'],
  ['CONTINUATION', 'paused'],
]);
const failed = /MALFORMED|TOOL_CALL|SIGNATURE|OTHER|UNSPECIFIED|NO_IMAGE/;

interface Candidate {
  parts: Fields[];
  finishReason?: string;
  finishMessage?: string;
}

function accumulate(onDelta: OnDelta): Accumulator {
  const candidates = new Map<number, Candidate>();
  let id = '';
  let model = '';
  let blocked = false;
  let usage: Usage | undefined;

  function choiceOf({ parts, finishReason }: Candidate): LlmChoice {
    const whole = finishReason && !failed.test(finishReason);
    // A call always keeps its part, so that an id which Gemini gave goes back to it.
    const plain = parts.every((part) => Object.keys(part).join() === 'text');
    const stop = whole ? (stops.get(finishReason) ?? 'refusal') : undefined;
    return { ...readReply(parts), stop, native: plain ? undefined : { dialect, items: parts } };
  }

  return {
    add(json) {
      id ||= textIn(json.responseId);
      model ||= textIn(json.modelVersion);
      blocked ||= !!fieldsOf(json.promptFeedback).blockReason;
      usage = readUsage(fieldsOf(json.usageMetadata)) ?? usage;
      for (const { index, content, finishReason, finishMessage } of itemsOf(json.candidates)) {
        const candidate = candidates.get(countIn(index)) ?? { parts: [] };
        candidates.set(countIn(index), candidate);
        candidate.finishReason ||= textIn(finishReason);
        candidate.finishMessage ||= textIn(finishMessage);
        for (const part of itemsOf(fieldsOf(content).parts)) {
          addPart(candidate.parts, part);
          if (countIn(index) > 0) continue;
          onDelta(part.thought ? 'thinking' : 'text', textIn(part.text));
          onDelta('args', asText(fieldsOf(part.functionCall).args));
        }
      }
    },
    reply() {
      const sorted = [...candidates].sort(([a], [b]) => a - b).map(([, candidate]) => candidate);
      const [first = { ...emptyChoice(), stop: blocked ? 'refusal' : undefined }, ...alternatives] =
        sorted.map(choiceOf);
      const { finishReason: kind = '', finishMessage } = sorted[0] ?? {};
      const error = failed.test(kind)
        ? { message: finishMessage || `The reply ended with ${kind}.`, kind }
        : undefined;
      return { ...first, id: id || undefined, model: model || undefined, alternatives, usage, error };
    },
  };
}

function readUsage(usage: Fields): Usage | undefined {
  const prompt = countIn(usage.promptTokenCount) + countIn(usage.toolUsePromptTokenCount);
  const completion = countIn(usage.candidatesTokenCount) + countIn(usage.thoughtsTokenCount);
  return usageOf(prompt, completion, countIn(usage.cachedContentTokenCount));
}

/** Joins streamed text to the part before it. A part with a signature must go back as it came, so it stays apart. */
function addPart(parts: Fields[], part: Fields): void {
  const last = parts.at(-1) ?? {};
  const isPlainText = (each: Fields) => typeof each.text === 'string' && !each.thoughtSignature;
  if (isPlainText(part) && isPlainText(last) && !part.thought === !last.thought) {
    last.text = textIn(last.text) + textIn(part.text);
  } else if (part.functionCall) {
    const { partialArgs, ...piece } = fieldsOf(part.functionCall);
    const open = fieldsOf(last.functionCall);
    const call = open.willContinue ? Object.assign(open, { willContinue: undefined }, piece) : piece;
    if (call !== open) parts.push({ ...part, functionCall: call });
    for (const partial of itemsOf(partialArgs)) addArgument(call, partial);
  } else if (part.text !== '' || part.thoughtSignature) parts.push({ ...part });
}

/** Vertex can stream a call's arguments a value at a time, each with a path such as `$.stops[0].city`. */
function addArgument(call: Fields, { jsonPath, stringValue, numberValue, boolValue }: Fields): void {
  const steps = textIn(jsonPath).match(/[^$.[\]'"]+/g) ?? [];
  const set = (held: unknown, [step, ...rest]: string[]): unknown => {
    if (step === undefined)
      return typeof stringValue === 'string'
        ? textIn(held) + stringValue
        : (numberValue ?? boolValue ?? null);
    if (isFields(held) || !/^\d+$/.test(step))
      return { ...fieldsOf(held), [step]: set(fieldsOf(held)[step], rest) };
    const list: unknown[] = Array.isArray(held) ? held : [];
    return list.toSpliced(Number(step), 1, set(list[Number(step)], rest));
  };
  call.args = set(call.args ?? {}, steps);
}
