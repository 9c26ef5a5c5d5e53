import './request.css';
import type { CSSProperties } from 'react';
import { formatDuration } from '../../../../base/format.ts';
import { type RequestReport, sequenceOf } from '../../../../model/requests/request.ts';
import { selectedMessage, useNavigation } from '../../../app/navigation.ts';
import { AgentName, hueOf } from '../../../ui/agent-name.tsx';
import { inspect } from './inspect.ts';

/** One lane for each agent, with the request's messages as arrows, and its turns and tool calls on their lanes. */
export function Sequence({ report }: { report: RequestReport }) {
  const selected = useNavigation(selectedMessage);
  const events = sequenceOf(report);
  const lanes = [...new Set(events.flatMap(({ from, to = from }) => [from, to]))];
  return (
    <div className="request-sequence small" style={{ '--lanes': lanes.length } as CSSProperties}>
      <div className="request-lane-names">
        {lanes.map((lane) => (
          <AgentName key={lane} name={lane} />
        ))}
      </div>
      <ol aria-label="Sequence">
        {events.map((event) => {
          const { key, at, from, to, label, line, reply, failed, messageId } = event;
          const [start, end] = [lanes.indexOf(from), lanes.indexOf(to ?? from)];
          const direction = end > start ? 'right' : end < start ? 'left' : 'none';
          const place = { '--left': Math.min(start, end), '--span': Math.abs(end - start) || 1 };
          return (
            <li key={key} style={{ ...hueOf(from), ...place } as CSSProperties} data-failed={failed}>
              <button
                type="button"
                title={line || undefined}
                aria-current={messageId !== undefined && messageId === selected}
                onClick={() => inspect(event)}
              >
                <span className="muted numeric">+{formatDuration(Math.max(0, at - report.at))}</span>
                <span className="request-lanes">
                  <span className="request-event truncate" data-direction={direction} data-reply={reply}>
                    <span className="visually-hidden">{to ? `${from} to ${to}: ` : `${from}: `}</span>
                    <b>{label}</b> {line}
                  </span>
                </span>
              </button>
            </li>
          );
        })}
      </ol>
    </div>
  );
}
