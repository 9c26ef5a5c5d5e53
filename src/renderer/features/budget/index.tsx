import { Wallet } from 'lucide-react';
import { lazy } from 'react';
import { inGroup } from '../../app/commands.ts';
import type { Feature } from '../../app/feature.ts';
import { showSettings } from '../../app/layout.ts';
import { followBudget } from '../../shared/budget.tsx';
import { LoopBars, SpendBar } from './bars.tsx';

export const feature: Feature = {
  start: followBudget,
  bars: [
    { order: 5, component: SpendBar },
    { order: 6, component: LoopBars },
  ],
  settings: [
    { id: 'budgets', title: 'Budgets', icon: Wallet, order: 15, component: lazy(() => import('./page.tsx')) },
  ],
  commands: inGroup('Loom', [
    {
      id: 'budget.settings',
      title: 'Budgets and daily caps…',
      icon: Wallet,
      run: () => showSettings('budgets'),
    },
  ]),
};
