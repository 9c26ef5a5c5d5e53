import { ConclaveError } from '../../base/errors.ts';
import { isRecord, type Json } from '../../base/json.ts';
import { parseJson } from '../../base/text.ts';

/** The JSON object that a person typed for `extra`. Throws an error that says what is wrong with the text. */
export function parseExtra(text: string): Record<string, Json> {
  const extra = parseJson(text, 'extra');
  if (isRecord(extra)) return extra;
  throw new ConclaveError('bad_extra', 'This is not a JSON object.', { hint: 'Write it as in {"seed": 1}.' });
}
