import './request.css';
import { ArrowRightLeft, Cpu, type LucideIcon, Send, Wrench } from 'lucide-react';
import type { CSSProperties } from 'react';
import { formatDuration } from '../../../../base/format.ts';
import { labelCost } from '../../../../model/loom/figures.ts';
import {
  extentOf,
  gistOf,
  type RequestReport,
  type RequestStep,
  titleOf,
} from '../../../../model/requests/request.ts';
import { selectedMessage, useNavigation } from '../../../app/navigation.ts';
import { hueOf } from '../../../ui/agent-name.tsx';
import { inspect } from './inspect.ts';

const icons: Record<RequestStep['type'], LucideIcon> = {
  ask: ArrowRightLeft,
  message: Send,
  turn: Cpu,
  tool: Wrench,
};

/** Each step as a bar on the request's time, under the step that it lies within. */
export function Waterfall({ report, compact }: { report: RequestReport; compact?: boolean }) {
  const selected = useNavigation(selectedMessage);
  return (
    <ol className="request-waterfall small" aria-label="Waterfall" data-compact={compact}>
      {report.steps.map((step) => {
        const { key, type, agent, depth, durationMs, failed } = step;
        const line = gistOf(step);
        const { start, end } = extentOf(step, report);
        const Icon = icons[type];
        const style = { ...hueOf(agent), '--depth': depth, '--start': start, '--end': end } as CSSProperties;
        const unended = report.status === 'running' ? 'running' : 'no end';
        return (
          <li key={key} style={style} data-type={type} data-failed={failed}>
            <button
              type="button"
              title={line || undefined}
              aria-current={'messageId' in step && step.messageId === selected}
              onClick={() => inspect(step)}
            >
              <span className="request-step row">
                <Icon />
                <span className="request-title truncate">{titleOf(step)}</span>
                {failed && <span className="request-failure">failed</span>}
                {!compact && <span className="muted truncate grow">{line}</span>}
              </span>
              <span className="request-track">
                <span />
              </span>
              <span className="muted numeric">
                {type !== 'message' && (durationMs === undefined ? unended : formatDuration(durationMs))}
              </span>
              {!compact && (
                <span className="muted numeric">{'totals' in step && labelCost(step.totals)}</span>
              )}
            </button>
          </li>
        );
      })}
    </ol>
  );
}
