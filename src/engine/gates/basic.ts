import { z } from 'zod';
import { type Gate, makeGate, passingJsonOn } from './gate.ts';

export const echo = makeGate({
  name: 'echo',
  description: 'Repeat a text.',
  input: z.object({ text: z.string().describe('The text to repeat') }),
  run: ({ text }) => text,
});

/** An answer that does not fit is an error that the model can correct. `onAnswer` gets one that does. */
export function typedDone(answer: z.ZodType, onAnswer?: (answer: unknown) => void): Gate {
  return makeGate({
    name: 'done',
    description: 'Finish, with your final answer.',
    input: z.object({ answer: answer.describe(answer.description ?? 'The final answer') }),
    onCrash: 'observe',
    run(input) {
      onAnswer?.(input.answer);
      return input.answer;
    },
  });
}

export const done = typedDone(z.unknown());
// An answer of no particular type only goes into the loom.
passingJsonOn(done.input);
