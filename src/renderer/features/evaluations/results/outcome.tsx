import {
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CircleX,
  type LucideIcon,
  TriangleAlert,
} from 'lucide-react';
import type { MatrixCell } from '../../../../model/evaluation/matrix.ts';
import type { Grade } from '../../../../model/evaluation/runs.ts';
import type { Tone } from '../../../ui/controls/badge.tsx';

type Outcome = MatrixCell['outcome'] | Grade['outcome'];

export const outcomes: Record<Outcome, { word: string; tone: Tone; icon: LucideIcon }> = {
  passed: { word: 'Passed', tone: 'success', icon: CircleCheck },
  failed: { word: 'Failed', tone: 'danger', icon: CircleX },
  error: { word: 'Error', tone: 'warning', icon: TriangleAlert },
  flaky: { word: 'Flaky', tone: 'warning', icon: CircleDashed },
  skipped: { word: 'Skipped', tone: 'neutral', icon: CircleMinus },
};

export function OutcomeIcon({ outcome }: { outcome: Outcome }) {
  const { word, tone, icon: Icon } = outcomes[outcome];
  return <Icon className="eval-outcome" data-tone={tone} role="img" aria-hidden={false} aria-label={word} />;
}
