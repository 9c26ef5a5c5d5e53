import { errorInfo } from '../../base/errors.ts';
import { reportOf } from '../../model/budget/caps.ts';
import type { BudgetStatus } from '../../model/budget/status.ts';
import { readSpending } from '../../store/spend/ledger.ts';
import { ledgerPath } from '../../workspace/budgets.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';

/** The caps and today's spend, as they are known without a host. A ledger that cannot be read is its `fault`. */
export function readBudget({
  workspace,
  budgets,
}: Pick<WorkspaceConfig, 'workspace' | 'budgets'>): BudgetStatus {
  const at = Date.now();
  const live = { loops: [], unwatched: [], uncounted: [] };
  try {
    return { ...reportOf(budgets.get(), readSpending(ledgerPath(workspace), at), at), ...live };
  } catch (error) {
    return { ...reportOf(budgets.get(), new Map(), at), ...live, fault: errorInfo(error) };
  }
}
