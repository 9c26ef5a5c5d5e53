// What the form shows of each kind of scorer, and how what was typed becomes the file's settings.

import { ConclaveError } from '../../../../base/errors.ts';
import { Scorer } from '../../../../model/evaluation/definition.ts';
import { patternOf } from '../../../../model/evaluation/pattern.ts';
import { fromEditable } from '../../../../model/evaluation/views.ts';
import { numberOf } from '../../../ui/forms/numbers.ts';

/** A scorer while it is edited. A setting that was typed in is text, and any other is as the file has it. */
export type ScorerFields = { type: Scorer['type'] } & Record<string, unknown>;

export interface ScorerSetting {
  key: string;
  label: string;
  /** `value` is text, or JSON where it is an object or a list. */
  kind: 'text' | 'value' | 'number' | 'flag';
  placeholder?: string;
  long?: boolean;
}

const field: ScorerSetting = {
  key: 'field',
  label: 'Field of the answer',
  kind: 'text',
  placeholder: 'The whole answer',
};
const value: ScorerSetting = {
  key: 'value',
  label: 'Value',
  kind: 'value',
  placeholder: 'Each case’s expected answer',
};
const ignoreCase: ScorerSetting = { key: 'ignore_case', label: 'Ignore letter case', kind: 'flag' };
const not: ScorerSetting = { key: 'not', label: 'Pass only if it does not', kind: 'flag' };
const optional: ScorerSetting = { key: 'optional', label: 'Skip cases that expect nothing', kind: 'flag' };
const limit = (key: string, label: string): ScorerSetting => ({
  key,
  label,
  kind: 'number',
  placeholder: 'No limit',
});

export const scorerKinds: Record<Scorer['type'], { label: string; hint: string; settings: ScorerSetting[] }> =
  {
    equals: {
      label: 'Equals',
      hint: 'The answer is what the case expects.',
      settings: [field, value, ignoreCase, not, optional],
    },
    contains: {
      label: 'Contains',
      hint: 'The answer has the expected text in it.',
      settings: [field, value, ignoreCase, not, optional],
    },
    pattern: {
      label: 'Matches a pattern',
      hint: 'A regular expression finds a match in the answer.',
      settings: [field, { ...value, label: 'Pattern', kind: 'text' }, ignoreCase, not, optional],
    },
    number: {
      label: 'Number within',
      hint: 'The answer is near the expected number.',
      settings: [
        field,
        value,
        { key: 'within', label: 'Within', kind: 'number', placeholder: '0' },
        optional,
      ],
    },
    schema: {
      label: 'Fits a JSON Schema',
      hint: 'The answer has this shape.',
      settings: [
        field,
        { key: 'schema', label: 'Schema, or the path of its file', kind: 'value', long: true },
      ],
    },
    tool: {
      label: 'Calls a tool',
      hint: 'A model called this tool on the way to the answer.',
      settings: [
        { key: 'tool', label: 'Tool', kind: 'text', placeholder: 'Such as find_order' },
        not,
        optional,
      ],
    },
    limit: {
      label: 'Stays in limits',
      hint: 'The case took no more than this.',
      settings: [limit('dollars', 'Dollars'), limit('seconds', 'Seconds'), limit('turns', 'Turns')],
    },
    rubric: {
      label: 'Judged by a model',
      hint: 'A model reads each answer, and gives its reason. That costs one call a case.',
      settings: [
        {
          key: 'rubric',
          label: 'Rubric',
          kind: 'text',
          long: true,
          placeholder: 'The answer is polite, and agrees with: {{target}}',
        },
        field,
        { key: 'provider', label: 'Provider', kind: 'text', placeholder: 'The default one' },
        { key: 'model', label: 'Model', kind: 'text', placeholder: 'The provider’s own' },
        optional,
      ],
    },
    function: {
      label: 'Your own function',
      hint: 'A function in a TypeScript or Python file beside the evaluation.',
      settings: [
        { key: 'function', label: 'File and function', kind: 'text', placeholder: 'Such as score.py:grade' },
        { key: 'threshold', label: 'Passes from', kind: 'number', placeholder: '0 to 1' },
      ],
    },
  };

export const scorerOptions = Object.entries(scorerKinds).map(([type, { label }]) => ({
  value: type as Scorer['type'],
  label,
}));

function settingOf({ kind, label }: ScorerSetting, given: unknown): unknown {
  if (given === '' || (kind === 'flag' && !given)) return undefined;
  if (typeof given !== 'string' || kind === 'text') return given;
  return kind === 'number' ? numberOf(given, label) : JSON.parse(fromEditable(given));
}

/** Keeps only the settings that its kind has. Throws the first fault, under the label that the form gives it. */
export function scorerOf(fields: ScorerFields, place: number): Scorer {
  const { type, name } = fields;
  const { settings } = scorerKinds[type];
  const given = settings.map((setting) => [setting.key, settingOf(setting, fields[setting.key])]);
  const entries = [['type', type], ['name', name || undefined], ...given].filter(
    ([, each]) => each !== undefined,
  );
  const scorer = Object.fromEntries(entries);
  const { data, error } = Scorer.safeParse(scorer);
  // A pattern with a {{column}} is whole only once a case has filled it in.
  if (data?.type === 'pattern' && typeof data.value === 'string' && !data.value.includes('{{'))
    patternOf(data.value);
  if (data) return data;
  const [fault] = error.issues;
  const setting = settings.find(({ key }) => key === fault?.path[0]);
  const cause =
    setting && !(setting.key in scorer)
      ? `Fill in "${setting.label}"`
      : [setting?.label, fault?.message].filter(Boolean).join(': ');
  throw new ConclaveError('bad_scorer', `Scorer ${place}: ${cause}.`);
}
