// The budgets' form is flat, so that each amount is edited, kept and saved on its own.

import { describeError, errorInfo } from '../../../base/errors.ts';
import {
  type Account,
  type BudgetReport,
  type Cap,
  parseDollars,
  parseLoopAfter,
  parseTokens,
} from '../../../model/budget/caps.ts';

export type BudgetFields = Record<string, string>;

export const fieldOf = (unit: keyof Cap, { agent = '' }: Account): string => `${unit}:${agent}`;

export function budgetFieldsOf({ warnAt, loopAfter }: BudgetReport, accounts: Account[]): BudgetFields {
  const caps = accounts.flatMap((account) =>
    (['dollars', 'tokens'] as const).map((unit) => [
      fieldOf(unit, account),
      String(account.cap?.[unit] ?? ''),
    ]),
  );
  return { ...Object.fromEntries(caps), warnAt: String(warnAt ?? ''), loopAfter: String(loopAfter ?? '') };
}

/** What the edited fields ask for. An empty one means none. `errors` is by field, and nothing is saved with any. */
export function readFields(values: BudgetFields, edited: string[], accounts: Account[]) {
  const errors: BudgetFields = {};
  function read(field: string, parse: (text: string) => number): number | undefined {
    const text = values[field]?.trim();
    try {
      return text ? parse(text) : undefined;
    } catch (error) {
      errors[field] = describeError(errorInfo(error));
      return undefined;
    }
  }

  const caps = accounts.flatMap((account) => {
    const [dollarField, tokenField] = [fieldOf('dollars', account), fieldOf('tokens', account)];
    if (!edited.includes(dollarField) && !edited.includes(tokenField)) return [];
    const [dollars, tokens] = [read(dollarField, parseDollars), read(tokenField, parseTokens)];
    if (dollars === undefined && tokens !== undefined && edited.includes(tokenField))
      errors[dollarField] ??= 'A cap on tokens needs one in dollars beside it.';
    return { agent: account.agent, cap: dollars === undefined ? undefined : { dollars, tokens } };
  });
  const warning = (field: string, parse: (text: string) => number) =>
    edited.includes(field) ? (read(field, parse) ?? null) : undefined;
  const warnings = {
    warnAt: warning('warnAt', parseDollars),
    loopAfter: warning('loopAfter', parseLoopAfter),
  };
  return { caps, warnings, errors };
}
