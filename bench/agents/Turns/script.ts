/** What each engine's scripted model says, and what its one tool is given and returns. */
export const turnScript = {
  intent: 'Look up each lot in turn.',
  say: (turn: number) => `Looking up lot ${turn}.`,
  result: (lot: number) => `Lot ${lot} is a walnut writing desk, with a reserve of ${lot % 97} pounds.`,
};
