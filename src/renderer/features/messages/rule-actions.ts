import { create } from 'zustand';
import type { Rule } from '../../../model/messages/relay.ts';
import { api } from '../../app/api.ts';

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

export function saveRule(rule: Rule): Promise<void> {
  return changeRules((rules) => {
    const at = rules.findIndex(({ id }) => id === rule.id);
    return at === -1 ? [...rules, rule] : rules.with(at, rule);
  });
}
