import { create } from 'zustand';
import type { Rule } from '../../../../model/messages/relay.ts';
import { api } from '../../../app/api.ts';

/** The rule whose dialog is open. */
export const useEditedRule = create<{ rule?: Rule }>(() => ({}));

export function editRule(rule: Partial<Rule> = {}): void {
  const blank: Rule = { id: crypto.randomUUID(), enabled: true, filter: '', action: { type: 'hold' } };
  useEditedRule.setState({ rule: { ...blank, ...rule } });
}

/** Goes by the host's list, since the window's copy may be a moment behind. */
export async function changeRules(change: (rules: Rule[]) => Rule[]): Promise<void> {
  await api.messages.rules.set({ rules: change((await api.messages.rules.status()).rules) });
}

/** Changes a rule as the host has it now, and adds it if the host lacks it. */
export function saveRule(rule: Rule, change: (current: Rule) => Partial<Rule>): Promise<void> {
  return changeRules((rules) =>
    (rules.some(({ id }) => id === rule.id) ? rules : [...rules, rule]).map((each) =>
      each.id === rule.id ? { ...each, ...change(each) } : each,
    ),
  );
}
