// A case as the fields of a form. Each of its other columns is `field NAME`.

import { ConclaveError } from '../../../../base/errors.ts';
import { type CaseTexts, editable, fromEditable } from '../../../../model/evaluation/views.ts';

export interface CaseFields {
  input: string;
  followUps: string[];
  target: string;
  [field: `field ${string}`]: string;
}

export const blankCase: CaseTexts = { inputs: ['""'], fields: {} };

export function fieldsOfCase({ inputs, target, fields }: CaseTexts, columns: string[]): CaseFields {
  const [input = '', ...followUps] = inputs.map((each) => editable(each));
  const others = columns.map((column) => [`field ${column}`, editable(fields[column])]);
  return { input, followUps, target: editable(target), ...Object.fromEntries(others) };
}

/** A value that was not edited stays exactly as it is in `before`. One that was emptied is left out. */
export function caseOfFields(typed: CaseFields, before: CaseTexts, columns: string[]): CaseTexts {
  const inputs = [typed.input, ...typed.followUps];
  if (inputs.some((input) => input.trim() === ''))
    throw new ConclaveError('empty_input', 'An input is empty.', {
      hint: 'Type what the agent is to be asked.',
    });
  const optional = (text = '', was?: string) =>
    text === editable(was) ? was : text === '' ? undefined : fromEditable(text, was);
  const fields = columns.flatMap((column) => {
    const json = optional(typed[`field ${column}`], before.fields[column]);
    return json === undefined ? [] : [[column, json]];
  });
  return {
    inputs: inputs.map((input, at) => fromEditable(input, before.inputs[at])),
    target: optional(typed.target, before.target),
    fields: Object.fromEntries(fields),
  };
}
