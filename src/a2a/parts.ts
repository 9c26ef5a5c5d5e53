// How an ask's payload and an A2A message's parts stand for each other.

import type { Part } from '@a2a-js/sdk';

export const TEXT = 'text/plain';
export const DATA = 'application/json';

/** Text is a text part, and any other payload is a data part. */
export function partOf(payload: unknown): Part {
  const rest = { filename: '', metadata: undefined };
  if (typeof payload === 'string')
    return { content: { $case: 'text', value: payload }, mediaType: TEXT, ...rest };
  // The SDK copies its values, and an exact number cannot be copied.
  const value = JSON.parse(JSON.stringify(payload ?? null));
  return value === null ? partOf('null') : { content: { $case: 'data', value }, mediaType: DATA, ...rest };
}

export const isFile = ({ content }: Part): boolean => content?.$case === 'raw' || content?.$case === 'url';

export const textOf = ({ content }: Part): string => (content?.$case === 'text' ? content.value : '');

/** Text parts are joined with `separator`. One other part is its value, and a mixture is a list of values. */
export function payloadOf(parts: Part[], separator: string): unknown {
  if (parts.every(({ content }) => content?.$case === 'text')) return parts.map(textOf).join(separator);
  const values = parts.map(valueOfPart);
  return values.length === 1 ? values[0] : values;
}

function valueOfPart({ content, filename, mediaType }: Part): unknown {
  const file = { filename, media_type: mediaType };
  if (content?.$case === 'raw') return { ...file, base64: content.value.toString('base64') };
  return content?.$case === 'url' ? { ...file, url: content.value } : (content?.value ?? null);
}
