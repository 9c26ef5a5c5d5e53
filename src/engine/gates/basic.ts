import { z } from 'zod';
import { type Gate, makeGate } from './gate.ts';

export const echo = makeGate({
  name: 'echo',
  description: 'Repeat a text.',
  input: z.object({ text: z.string().describe('The text to repeat') }),
  run: ({ text }) => text,
});

const anyAnswer = makeDone(z.unknown());

/** With `output`, an answer that does not fit is an error that the model can correct. */
export function doneGate(output?: z.ZodType): Gate {
  return output ? makeDone(output) : anyAnswer;
}

function makeDone(answer: z.ZodType): Gate {
  return makeGate({
    name: 'done',
    description: 'Finish, with your final answer.',
    input: z.object({ answer: answer.describe(answer.description ?? 'The final answer') }),
    onCrash: 'observe',
    run: (input) => input.answer,
  });
}
