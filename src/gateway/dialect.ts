import { isRecord, type Json } from '../base/json.ts';
import type { DeltaKind } from '../model/engine/runs.ts';
import type { Call, Reply, Tool, Usage } from '../model/loom/entries.ts';

/** One item of a history, whichever API it came in. */
export interface Said {
  role: 'system' | 'user' | 'assistant' | 'tool';
  text: string;
  calls?: Call[];
  callId?: string;
}

/** A reply as far as it has come. It has a `stop` once it is whole. */
export interface Answer {
  id?: string;
  model?: string;
  text: string;
  thinking: string;
  calls: Call[];
  usage?: Usage;
  stop?: Reply['stop'];
  error?: string;
}

export type Delta = (kind: DeltaKind, text: string) => void;

/** How to read one of OpenAI's APIs. Nothing here may throw: an odd body must still pass through. */
export interface Dialect {
  /** The request's field that holds the history. */
  list: string;
  read(item: Json): Said;
  /** Takes a whole response or one event of a stream. */
  reader(answer: Answer, delta: Delta): (json: unknown) => void;
}

export const fieldsOf = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {});
export const itemsOf = (value: unknown) => (Array.isArray(value) ? value.map(fieldsOf) : []);
export const textIn = (value: unknown): string => (typeof value === 'string' ? value : '');
export const countIn = (value: unknown): number =>
  typeof value === 'number' && value > 0 ? Math.round(value) : 0;

/** Content is a text or a list of parts. A part that is no text is named. */
export function contentText(content: unknown): string {
  if (!Array.isArray(content)) return textIn(content);
  return itemsOf(content)
    .map(({ text, refusal, type }) => textIn(text ?? refusal) || (text === '' ? '' : `[${textIn(type)}]`))
    .join('\n');
}

export function roleOf(role: unknown): Said['role'] {
  if (role === 'system' || role === 'developer') return 'system';
  if (role === 'tool' || role === 'function') return 'tool';
  return role === 'assistant' ? role : 'user';
}

export function toolsIn(body: Record<string, Json>): Tool[] {
  return itemsOf(body.tools).map((tool) => {
    const { name, description, parameters = null } = fieldsOf(tool.function ?? tool);
    return {
      name: textIn(name ?? tool.type),
      description: textIn(description),
      parameters: parameters as Json,
    };
  });
}

/** Gemini wraps its errors in a list, and some servers give a bare text. */
export function errorIn(json: unknown): string | undefined {
  const { error } = fieldsOf(Array.isArray(json) ? json[0] : json);
  return error ? textIn(fieldsOf(error).message ?? error) || JSON.stringify(error) : undefined;
}
